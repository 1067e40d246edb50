#include "capi/model.h"

#include <limits>
#include <utility>

#include "capi/callbacks.h"
#include "hub/model_names.h"
#include "media/preload.h"
#include "ops/device.h"
#include "runtime/names.h"
#include "tts/load.h"

namespace myna::capi {
namespace {

constexpr myna_model_options kDefaults{.parallel = SchedulerOptions().parallel};

// Whether a job goes on depends on its caller, who may take the events of many in any order. So none waits for
// another's place. The pipelines limit what runs at once.
constexpr int kUnlimited = std::numeric_limits<int>::max();
constexpr SchedulerOptions kScheduling{
    .parallel = kUnlimited, .max_bulk_jobs = kUnlimited, .max_live_jobs = kUnlimited};

Precision read_precision(const char* given, const Device& device) {
  const std::string name = optional_text(given, "a precision");
  return name.empty() ? default_precision(device) : blaming(MYNA_ERROR_ARGUMENT, [&] { return parse_precision(name); });
}

// Empty for the VAD model that is built in.
std::filesystem::path locate(myna_model_kind kind, const std::string& name, const Device& device,
                             const HubSettings& hub) {
  switch (kind) {
    case MYNA_MODEL_TRANSCRIPTION:
      return resolve_model(ModelRole::transcription, name.empty() ? kDefaultTranscriptionModel : name, hub);
    case MYNA_MODEL_VAD: return name.empty() ? "" : resolve_model(ModelRole::vad, name, hub);
    case MYNA_MODEL_SPEECH:
      return resolve_model(ModelRole::speech, name.empty() ? default_speech_model(device) : name, hub);
    default:
      require_argument(!name.empty(), "expected a name, since there is no default model of this kind");
      return resolve_model(static_cast<ModelRole>(kind), name, hub);
  }
}

template <class Loaded>
const Loaded& load_into(myna_model& model, const ModelSource& source) {
  const auto loaded = std::make_shared<Loaded>(source);
  model.loaded = loaded;
  return *loaded;
}

void describe(myna_model& model, const Recognizer& recognizer) {
  for (const std::string& code : recognizer.abilities().languages) model.languages.push_back(code.c_str());
  model.info.languages = model.languages.data();
  model.info.language_count = model.languages.size();
  model.info.sample_rate = kSpeechRate;
}

void describe(myna_model& model, const SpeechAbilities& abilities) {
  for (const std::string& preset : abilities.presets) model.voices.push_back(preset.c_str());
  model.info.voices = model.voices.data();
  model.info.voice_count = model.voices.size();
  model.info.sample_rate = abilities.sample_rate;
}

void describe(myna_model& model, const Embedder& embedder) {
  model.info.context = embedder.max_tokens();
  model.info.dimensions = embedder.is_reranker() ? 0 : embedder.dimensions();
}

void read_weights(myna_model& model, const ModelSource& source) {
  switch (model.info.kind) {
    case MYNA_MODEL_TRANSCRIPTION: describe(model, load_into<LoadedWhisper>(model, source).model); break;
    case MYNA_MODEL_SPEECH: describe(model, load_into<LoadedSpeechModel>(model, source).model->abilities()); break;
    case MYNA_MODEL_EMBEDDING: describe(model, load_into<LoadedEmbedder>(model, source).model); break;
    case MYNA_MODEL_LANGUAGE:
      model.info.context = load_into<LoadedLanguageModel>(model, source).model.network.context_length;
      break;
    default: load_into<LoadedVad>(model, source); model.info.sample_rate = kSpeechRate;
  }
}

std::unique_ptr<myna_model> load(myna_model_kind kind, const std::string& name, const myna_model_options& options,
                                 Callbacks callbacks) {
  require_argument(kind >= MYNA_MODEL_TRANSCRIPTION && kind <= MYNA_MODEL_EMBEDDING,
                   "expected a kind of model, found {}", kind);
  require_argument(options.parallel >= 1, "expected 1 or more parallel jobs, found {}", options.parallel);
  const int threads = not_negative(options.threads, "a count of threads");
  const Device device =
      blaming(MYNA_ERROR_ARGUMENT, [&] { return choose_device(optional_text(options.device, "a device", "auto")); });
  ModelSource source{.name = name,
                     .make_ops = [&] { return make_ops(device, threads); },
                     .precision = read_precision(options.precision, device),
                     .context = not_negative(options.context, "a context"),
                     .streams = options.parallel,
                     .split = {.threads = threads, .on_notice = [&](std::string_view line) { callbacks.warn(line); }}};
  HubSettings hub = callbacks.hub_settings();
  hub.offline |= options.offline != 0;
  if (const std::string cache = optional_path(options.cache); !cache.empty()) hub.cache = cache;

  [[maybe_unused]] const std::future<void> codecs =
      kind == MYNA_MODEL_TRANSCRIPTION ? preload_ffmpeg() : std::future<void>();
  auto model = std::make_unique<myna_model>();
  blaming(MYNA_ERROR_MODEL, [&] {
    callbacks.check();
    source.path = locate(kind, name, device, hub);
    model->path = source.path;
    model->device = device.description;
    model->info = {
        .size = sizeof model->info, .kind = kind, .path = model->path.c_str(), .device = model->device.c_str()};
    read_weights(*model, source);
    callbacks.check();
  });
  model->scheduler = std::make_shared<Scheduler>(kScheduling);
  return model;
}

}  // namespace
}  // namespace myna::capi

using namespace myna::capi;

void myna_model_options_init(myna_model_options* options, size_t size) { init_struct(options, size, kDefaults); }

myna_status myna_model_load(myna_model_kind kind, const char* name, const myna_model_options* options,
                            const myna_callbacks* callbacks, myna_model** model) {
  return giving(model, [&] {
    return load(kind, optional_path(name), read_struct(options, kDefaults, "myna_model_options"), Callbacks(callbacks))
        .release();
  });
}

const myna_model_info* myna_model_get_info(const myna_model* model) {
  return model != nullptr ? &model->info : nullptr;
}

void myna_model_free(myna_model* model) { delete model; }
