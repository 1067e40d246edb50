#include "runtime/loader.h"

#include <utility>

#include "asr/load.h"
#include "asr/speakers/diarizer.h"
#include "asr/turn/smart_turn.h"
#include "formats/excerpt.h"
#include "formats/model_file.h"
#include "hub/draft_heads.h"
#include "hub/model_names.h"
#include "hub/whisper_vocabulary.h"
#include "llm/generation/model_drafter.h"
#include "llm/models/heads/heads.h"
#include "llm/split/later_layers.h"
#include "llm/split/placement.h"
#include "runtime/jobs/refusal.h"
#include "runtime/loaded_models.h"
#include "runtime/ollama_spec.h"
#include "runtime/runtime.h"
#include "text/chat/chat_template.h"
#include "tts/load.h"

namespace myna {
namespace {

SileroVad load_vad(Ops& ops, const std::filesystem::path& path) {
  return {ops, path.empty() ? default_vad_file() : open_model_file(path)};
}

ControlVectors locate_control_vectors(const ModelSpec& spec, const HubSettings& hub) {
  ControlVectors control{.layers = spec.control_layers.value_or(LayerRange())};
  for (const auto& [name, scale] : spec.control_vectors) control.files.push_back({locate({.name = name}, hub), scale});
  return control;
}

LoadOptions load_options(const ModelSpec& spec, const Device& device, const HubSettings& hub) {
  return {.precision = precision_for(spec, device),
          .context = spec.context,
          .adapters = locate_adapters(spec, hub),
          .control = locate_control_vectors(spec, hub)};
}

SplitOptions split_options(const ModelSpec& spec, const LoadContext& context) {
  return {
      .gpu_layers = spec.gpu_layers,
      .threads = spec.threads,
      .cache_type = cache_type_for(spec, /*has_outlying_keys=*/true),  // On a GPU the two defaults are the same size.
      .ring = context.ring,
      .on_notice = context.on_split};
}

bool names_draft_head(const ModelSpec& spec, const HubSettings& hub) {
  return !spec.draft_model.empty() && is_draft_head(Checkpoint::open(locate({.name = spec.draft_model}, hub)));
}

// A draft only has to be quick, so it takes the device's own precision whatever the main model's is.
std::unique_ptr<const LanguageModel> load_draft(const LoadedModel& main, const HubSettings& hub) {
  if (main.spec.draft_model.empty() || names_draft_head(main.spec, hub)) return nullptr;
  const ModelSpec draft{.name = main.spec.draft_model, .context = main.spec.context};
  return std::make_unique<const LanguageModel>(load_whole_language_model(*main.ops, main.device, draft, hub));
}

// A head that nobody has asked for is only an aid, so the model runs without one that fails, or that a GPU lacks the
// memory for.
void add_own_head(const LoadedModel& loaded, const LoadOptions& options, const HubSettings& hub, LanguageModel& model) {
  if (!loaded.spec.speculation || model.network.later || !comes_with_head(model.architecture)) return;
  const auto go_without = [&](const std::exception& error) {
    if (hub.on_notice) hub.on_notice(fmt::format("going without the model's draft head: {}", error.what()));
  };
  try {
    const auto path = model.network.file_has_head ? std::optional(loaded.path) : find_head_beside(loaded.path, hub);
    if (!path) return;
    LanguageNetwork with_head = model.network;
    add_draft_head(*loaded.ops, *path, options, with_head);
    require(loaded.ops->device().in_host_memory || loaded.ops->free_memory() >= 2 * Survey::kGpuWorkspace,
            "it would leave the GPU too little memory");
    model.network = std::move(with_head);
  } catch (const Error& error) {
    go_without(error);
  } catch (const std::filesystem::filesystem_error& error) {  // The cache may be read-only, or full.
    go_without(error);
  }
}

LanguageModel load_first_part(const LoadedModel& loaded, const LoadContext& context) {
  const ModelSpec& spec = loaded.spec;
  LoadOptions options = load_options(spec, loaded.device, context.hub);
  options.part = first_part(*loaded.ops, loaded.path, options, split_options(spec, context));
  LanguageModel model = load_language_model(*loaded.ops, loaded.path, options);
  bind_options(model.sampling, kSamplingFields).apply(sampling_for(spec));

  const LoadOptions of_head{.precision = default_precision(loaded.device), .context = spec.context};
  if (spec.draft_model.empty()) {
    add_own_head(loaded, of_head, context.hub, model);
  } else if (names_draft_head(spec, context.hub)) {
    const std::filesystem::path head = locate({.name = spec.draft_model}, context.hub);
    open_or_refuse([&] { add_draft_head(*loaded.ops, head, of_head, model.network); });
  }
  return model;
}

// A server has one setting for all its models, so a model with a shorter context keeps its own.
int usable_context(const ModelSpec& spec, const LanguageModel& model, const HubSettings& hub) {
  const int limit = model.network.context_length;
  if (spec.context > limit && hub.on_notice) {
    hub.on_notice(fmt::format("{} has a context of only {} tokens", name_or_default(spec), limit));
  }
  return spec.context == 0 ? limit : std::min(spec.context, limit);
}

// The default comes from another hub than the rest, which a network may shut out on its own.
std::filesystem::path locate_speaker_model(const ModelSpec& spec, const HubSettings& hub) {
  if (!spec.speaker_model.empty()) return resolve_model(ModelRole::diarization, spec.speaker_model, hub);
  try {
    return resolve_model(ModelRole::diarization, kDefaultSpeakerModel, hub);
  } catch (const Error& error) {
    fail("{}. The speaker model may also be given as a local file", error.what());
  }
}

HubSettings without_callbacks(HubSettings hub) {
  hub.on_progress = nullptr;
  hub.on_notice = nullptr;
  hub.on_wait = nullptr;
  return hub;
}

}  // namespace

Device device_for(const ModelSpec& spec, const LoadContext& context) {
  const std::string name = device_name_for(spec);
  Device device;
  open_or_refuse([&] { device = choose_device(name); });
  if (name == "auto" && device.description != "cpu") context.on_device("running on " + device.description);
  return device;
}

std::filesystem::path locate(const ModelSpec& spec, const HubSettings& hub) {
  const std::string name = name_or_default(spec);
  return name.empty() ? std::filesystem::path() : resolve_model(spec.role, name, hub);
}

std::vector<AdapterFile> locate_adapters(const ModelSpec& spec, const HubSettings& hub) {
  std::vector<AdapterFile> files;
  files.reserve(spec.adapters.size());
  for (const auto& [name, scale] : spec.adapters) files.push_back({locate({.name = name}, hub), scale});
  return files;
}

void locate_companions(const ModelSpec& spec, const HubSettings& hub) {
  locate_adapters(spec, hub);
  locate_control_vectors(spec, hub);
  locate({.role = ModelRole::vad, .name = spec.vad_model}, hub);
  for (const std::string& name : {spec.segmenter, spec.speaker_model}) {
    if (!name.empty()) locate({.role = ModelRole::diarization, .name = name}, hub);
  }
  if (!spec.draft_model.empty()) locate({.name = spec.draft_model}, hub);
}

LanguageModel load_whole_language_model(Ops& ops, const Device& device, const ModelSpec& spec, const HubSettings& hub) {
  return load_language_model(ops, locate(spec, hub), load_options(with_ollama_layers(spec, hub), device, hub));
}

void run_later_layers(const ModelSpec& spec, const LoadContext& context) {
  const Device device = device_for(spec, context);
  run_later_part(make_ops(device, spec.threads), locate(spec, context.hub),
                 load_options(with_ollama_layers(spec, context.hub), device, context.hub),
                 split_options(spec, context));
}

LoadedModel::LoadedModel(ModelSpec wanted, const LoadContext& context)
    : spec(with_ollama_layers(std::move(wanted), context.hub)),
      name(spec.alias.empty() ? name_or_default(spec) : spec.alias),
      device(device_for(spec, context)),
      path(locate(spec, context.hub)),
      ops(make_ops(device, spec.threads)) {
  context.before_reading(path);
}

LoadedVad::LoadedVad(const ModelSpec& wanted, const LoadContext& context)
    : LoadedModel(wanted, context), model(load_vad(*ops, path)) {}

LoadedDiarizer::LoadedDiarizer(const ModelSpec& wanted, const LoadContext& context)
    : LoadedModel(wanted, context),
      model(std::make_shared<Diarizer>(*ops, open_model_file(path),
                                       open_model_file(locate_speaker_model(spec, context.hub)), precision())) {}

LoadedRecognizer::LoadedRecognizer(const ModelSpec& wanted, const LoadContext& context)
    : LoadedModel(wanted, context),
      vad(load_vad(*ops, locate({.role = ModelRole::vad, .name = spec.vad_model}, context.hub))),
      model(load_recognizer(*ops, path, precision(), whisper_vocabularies(context.hub))),
      transcribers([this] { return std::make_unique<Transcriber>(*ops, *model, &vad); }),
      hub_(without_callbacks(context.hub)) {}

const SmartTurn& LoadedRecognizer::turn_model() const {
  const std::scoped_lock lock(turn_model_mutex_);
  if (!turn_model_) turn_model_ = std::make_shared<SmartTurn>(make_ops(device, spec.threads), fine_precision(device));
  return *turn_model_;
}

// The recogniser's precision is no guide for these small networks, unless it asks for exact results. A failure
// stands for a while, or each of the requests that wait here would wait for a silent network in turn.
std::shared_ptr<LoadedDiarizer> LoadedRecognizer::diarizer(const HubSettings& hub) const {
  const std::scoped_lock lock(diarizer_mutex_);
  if (diarizer_) return diarizer_;
  constexpr std::chrono::seconds kRest{10};
  if (std::chrono::steady_clock::now() < next_diarizer_attempt_) throw ModelUnavailable(diarizer_failure_);
  ModelSpec wanted = placed_like(
      spec, {.role = ModelRole::diarization, .segmenter = spec.segmenter, .speaker_model = spec.speaker_model});
  if (wanted.precision != Precision::f32) wanted.precision.reset();
  try {
    diarizer_ = load_as<LoadedDiarizer>(wanted, {.hub = hub});
  } catch (const OutOfDeviceMemory&) {
    throw;
  } catch (const Error& error) {
    diarizer_failure_ = fmt::format("cannot load the models that label speakers: {}", error.what());
    next_diarizer_attempt_ = std::chrono::steady_clock::now() + kRest;
    throw ModelUnavailable(diarizer_failure_);
  }
  return diarizer_;
}

LoadedLanguageModel::LoadedLanguageModel(const ModelSpec& wanted, const LoadContext& loading)
    : LoadedModel(wanted, loading),
      draft(load_draft(*this, loading.hub)),
      model(load_first_part(*this, loading)),
      context(usable_context(spec, model, loading.hub)),
      generators([this] { return std::make_unique<Generator>(*ops, model, generator_options()); }) {
  if (draft) open_or_refuse([this] { count_shared_tokens(model, *draft); });
}

const Chat& LoadedLanguageModel::chat() const {
  const std::scoped_lock lock(chat_mutex_);
  return chat_ ? *chat_ : chat_.emplace(model.tokenizer, spec.chat_template);
}

GeneratorOptions LoadedLanguageModel::generator_options() const {
  // A newcomer waits for the step in hand, and then for one or two of its own.
  constexpr std::chrono::milliseconds kStepTime{100};
  return {.context = spec.context == 0 ? 0 : context,
          .streams = spec.parallel,
          .cache_type = cache_type_for(spec, model.network.stack.has_outlying_keys),
          .step_time = spec.parallel > 1 ? kStepTime : std::chrono::milliseconds(),
          .ngram_drafts = spec.speculation,
          .draft_model = draft.get()};
}

LoadedSpeechModel::LoadedSpeechModel(const ModelSpec& wanted, const LoadContext& context)
    : LoadedModel(wanted, context),
      model(load_speech_model(*ops, path, precision())),
      hub(without_callbacks(context.hub)),
      synthesizers([this] { return std::make_unique<Synthesizer>(*ops, *model); }) {}

LoadedEmbedder::LoadedEmbedder(const ModelSpec& wanted, const LoadContext& context)
    : LoadedModel(wanted, context), model(*ops, path, precision(), spec.recipe, spec.role), batch(model) {}

void check_spec(const ModelSpec& spec) {
  if (!spec.draft_model.empty() && !spec.speculation)
    throw OptionError("a draft model needs speculation, which is turned off");
  if (spec.control_layers && spec.control_vectors.empty())
    throw OptionError("a range of layers to steer needs a control vector");
  open_or_refuse([&] {
    const bool is_plain = spec.adapters.empty() && spec.control_vectors.empty() && spec.draft_model.empty() &&
                          spec.chat_template.empty() && spec.sampling.empty();
    require(is_plain || spec.role == ModelRole::language,
            "only a language model takes an adapter, a control vector, a draft model, a template or sampling options");
    if (spec.chat_template.empty()) return;
    // A file's name is a valid template too, which would drop every message.
    require(spec.chat_template.find("messages") != std::string::npos,
            "expected the text of a chat template, found {}, which never reads `messages`",
            excerpt(spec.chat_template));
    const ChatTemplate parsed(spec.chat_template, "", "");
  });
}

std::shared_ptr<LoadedModel> load_model(const ModelSpec& spec, const LoadContext& context) {
  check_spec(spec);
  switch (spec.role) {
    case ModelRole::transcription: return std::make_shared<LoadedRecognizer>(spec, context);
    case ModelRole::vad: return std::make_shared<LoadedVad>(spec, context);
    case ModelRole::speech: return std::make_shared<LoadedSpeechModel>(spec, context);
    case ModelRole::language: return std::make_shared<LoadedLanguageModel>(spec, context);
    case ModelRole::embedding:
    case ModelRole::reranking: return std::make_shared<LoadedEmbedder>(spec, context);
    case ModelRole::diarization: return std::make_shared<LoadedDiarizer>(spec, context);
    case ModelRole::codec: break;
  }
  return std::make_shared<LoadedCodec>(spec, context);
}

}  // namespace myna
