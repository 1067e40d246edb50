#include "runtime/runtime.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "formats/excerpt.h"
#include "hub/model_names.h"
#include "runtime/loaded_models.h"
#include "tts/voice_store.h"

namespace myna {
namespace {

std::string cache_key(const ServedModel& model) { return fmt::format("{} {}", role_name(model.role), model.name); }

SplitOptions split_options(const RuntimeOptions& options) {
  SplitOptions split = options.split;
  split.threads = options.threads;
  if (!split.on_notice) split.on_notice = options.hub.on_notice;
  return split;
}

// A guess at what a model will take. A folder's 16-bit weights shrink on loading, but caches are added.
std::size_t size_on_disk(const std::filesystem::path& path) {
  if (!std::filesystem::is_directory(path)) return std::filesystem::file_size(path);
  std::size_t bytes = 0;
  for (const auto& file : std::filesystem::directory_iterator(path)) {
    if (file.path().extension() == ".safetensors") bytes += file.file_size();
  }
  return bytes;
}

}  // namespace

std::filesystem::path locate(const ServedModel& model, const HubSettings& hub) {
  return resolve_model(model.role, model.source, hub);
}

Runtime::Runtime(RuntimeOptions options)
    : options_(std::move(options)), catalog_(options_.models), cache_(options_.cache), scheduler_(options_.scheduler) {}

template <class Loaded>
std::shared_ptr<Loaded> Runtime::load(ModelRole role, std::string_view name) {
  return std::static_pointer_cast<Loaded>(load(catalog_.choose(role, name)));
}

std::shared_ptr<LoadedWhisper> Runtime::whisper(std::string_view name) {
  return load<LoadedWhisper>(ModelRole::transcription, name);
}

std::shared_ptr<LoadedLanguageModel> Runtime::language_model(std::string_view name) {
  return load<LoadedLanguageModel>(ModelRole::language, name);
}

std::shared_ptr<LoadedSpeechModel> Runtime::speech_model(std::string_view name) {
  return load<LoadedSpeechModel>(ModelRole::speech, name);
}

std::shared_ptr<LoadedEmbedder> Runtime::embedder(std::string_view name) {
  return load<LoadedEmbedder>(ModelRole::embedding, name);
}

std::shared_ptr<LoadedEmbedder> Runtime::reranker(std::string_view name) {
  return load<LoadedEmbedder>(ModelRole::reranking, name);
}

Voice Runtime::voice(std::string_view model, std::string_view name) {
  const ServedModel& asked = catalog_.choose(ModelRole::speech, model);
  if (catalog_.find(ModelRole::speech, name) != nullptr) return {speech_model(name)};
  for (const Clone& clone : clones_.all()) {
    if (clone.id == name) return {speech_model(clone.model), {.clone = clone.voice}};
  }

  const std::shared_ptr<LoadedSpeechModel> loaded = speech_model(asked.name);
  if (const auto options = find_voice(*loaded->model, name)) return {loaded, *options};
  if (name.empty() || name == "default" || std::ranges::count(openai_voice_names(), name) > 0) return {loaded};
  throw UnknownName(
      "voice", fmt::format("expected one of OpenAI's voices or of those of {}, found {}", asked.name, excerpt(name)));
}

std::vector<std::string> Runtime::voice_names(const LoadedSpeechModel& model) const {
  const SpeechAbilities& abilities = model.model->abilities();
  std::vector<std::string> names = abilities.presets;
  if (names.empty()) names.push_back(model.name);
  if (abilities.clones) std::ranges::copy(VoiceStore().names(), std::back_inserter(names));
  for (const ServedModel& other : catalog_.models()) {
    if (other.role == ModelRole::speech && other.name != model.name) names.push_back(other.name);
  }
  return names;
}

std::shared_ptr<LoadedModel> Runtime::load(const ServedModel& model) {
  try {
    return std::static_pointer_cast<LoadedModel>(cache_.get(cache_key(model), [&] { return read(model); }));
  } catch (const std::exception& error) {
    const std::string message = fmt::format("cannot load {}: {}", model.name, error.what());
    if (options_.hub.on_notice) options_.hub.on_notice(message);  // Only the operator can mend it.
    if (dynamic_cast<const OutOfDeviceMemory*>(&error) != nullptr) throw OutOfDeviceMemory(message);
    throw ModelUnavailable(message);
  }
}

bool Runtime::is_loaded(const ServedModel& model) const { return cache_.has(cache_key(model)); }

std::shared_ptr<LoadedModel> Runtime::read(const ServedModel& model) {
  const ModelSource source{.name = model.name,
                           .path = locate(model, options_.hub),
                           .make_ops = [this] { return make_ops(options_.device, options_.threads); },
                           .precision = options_.precision,
                           .context = options_.context,
                           .streams = options_.scheduler.parallel,
                           .split = split_options(options_)};
  cache_.make_room(size_on_disk(source.path));
  switch (model.role) {
    case ModelRole::transcription: return std::make_shared<LoadedWhisper>(source);
    case ModelRole::language: return std::make_shared<LoadedLanguageModel>(source);
    case ModelRole::speech: return std::make_shared<LoadedSpeechModel>(source);
    default: break;
  }
  auto embedder = std::make_shared<LoadedEmbedder>(source);
  require(embedder->model.is_reranker() == (model.role == ModelRole::reranking), "it is not a model for {}",
          role_name(model.role));
  return embedder;
}

}  // namespace myna
