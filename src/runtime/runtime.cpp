#include "runtime/runtime.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "formats/folder_weights.h"
#include "runtime/loaded_models.h"

namespace myna {
namespace {

std::string cache_key(const ModelSpec& model) { return fmt::format("{} {}", role_name(model.role), model.alias); }

// A guess at what a model will take. A folder's 16-bit weights shrink on loading, but caches are added.
std::size_t size_on_disk(const std::filesystem::path& path) {
  if (!std::filesystem::is_directory(path)) return std::filesystem::file_size(path);
  std::size_t safetensors = 0, pytorch = 0;
  for (const auto& file : std::filesystem::directory_iterator(path)) {
    if (is_folder_weights(file)) (file.path().extension() == ".bin" ? pytorch : safetensors) += file.file_size();
  }
  return safetensors > 0 ? safetensors : pytorch;
}

}  // namespace

Runtime::Runtime(RuntimeOptions options)
    : options_(std::move(options)),
      catalog_(options_.models, options_.takes_any_name),
      cache_(options_.cache),
      scheduler_(options_.scheduler, [this](const std::exception_ptr& failure) { note_if_device_lost(failure); }) {}

template <class Loaded>
std::shared_ptr<Loaded> Runtime::load(ModelRole role, std::string_view name) {
  return std::static_pointer_cast<Loaded>(for_client(catalog_.choose(role, name)));
}

std::shared_ptr<LoadedModel> Runtime::for_client(const ModelSpec& model) {
  require(options_.loads_on_demand || is_loaded(model) || is_loading(model), "the model {} is not loaded", model.alias);
  return load(model);
}

std::shared_ptr<LoadedRecognizer> Runtime::recognizer(std::string_view name) {
  return load<LoadedRecognizer>(ModelRole::transcription, name);
}

std::shared_ptr<LoadedLanguageModel> Runtime::language_model(std::string_view name) {
  return load<LoadedLanguageModel>(ModelRole::language, name);
}

std::shared_ptr<LoadedSpeechModel> Runtime::speech_model(std::string_view name) {
  const ModelSpec& spec = catalog_.choose(ModelRole::speech, name);
  auto loaded = std::static_pointer_cast<LoadedSpeechModel>(load(spec));
  try {
    require_unchanged(loaded->model->files_in_use());
    return loaded;
  } catch (const Error&) {
    cache_.forget(cache_key(spec), loaded);
    return std::static_pointer_cast<LoadedSpeechModel>(load(spec));
  }
}

std::shared_ptr<LoadedEmbedder> Runtime::embedder(std::string_view name) {
  return load<LoadedEmbedder>(ModelRole::embedding, name);
}

std::shared_ptr<LoadedEmbedder> Runtime::reranker(std::string_view name) {
  return load<LoadedEmbedder>(ModelRole::reranking, name);
}

Voice Runtime::voice(std::string_view model, VoiceOptions wanted, int owner) {
  const ModelSpec& asked = catalog_.choose(ModelRole::speech, model);
  const std::string name = std::exchange(wanted.preset, "");
  const auto first_voice_of = [&](const std::shared_ptr<LoadedSpeechModel>& loaded) {
    find_voice(*loaded, "", VoiceFiles::refused, wanted);
    return Voice{loaded, wanted};
  };
  if (catalog_.find(ModelRole::speech, name) != nullptr) return first_voice_of(speech_model(name));
  for (const Clone& clone : clones_.of(owner)) {
    if (clone.id != name) continue;
    wanted.clone = clone.voice;
    return {speech_model(clone.model), wanted};
  }

  const std::shared_ptr<LoadedSpeechModel> loaded = speech_model(asked.alias);
  const bool means_default = name == "default" || std::ranges::count(openai_voice_names(), name) > 0;
  if (find_voice(*loaded, name, VoiceFiles::refused, wanted)) return {loaded, wanted};
  if (!means_default) refuse_voice(*loaded, name);
  return first_voice_of(loaded);
}

std::vector<std::string> Runtime::voice_names(const LoadedSpeechModel& model) const {
  std::vector<std::string> names = voices_of(model);
  if (model.model->abilities().presets.empty()) names.insert(names.begin(), model.name);
  for (const ModelSpec& other : catalog_.models()) {
    if (other.role == ModelRole::speech && other.alias != model.name) names.push_back(other.alias);
  }
  return names;
}

std::shared_ptr<LoadedModel> Runtime::load(const ModelSpec& model) {
  try {
    const bool counts = model.role == ModelRole::language;
    return std::static_pointer_cast<LoadedModel>(cache_.get(cache_key(model), [&] { return read(model); }, counts));
  } catch (const Overloaded&) {
    throw;
  } catch (const std::exception& error) {
    if (note_if_device_lost(std::current_exception())) throw;
    const std::string message = fmt::format("cannot load {}: {}", model.alias, error.what());
    if (options_.loading.hub.on_notice) options_.loading.hub.on_notice(message);  // Only the operator can mend it.
    if (dynamic_cast<const OutOfDeviceMemory*>(&error) != nullptr) throw OutOfDeviceMemory(message);
    throw ModelUnavailable(message);
  }
}

std::optional<std::string> Runtime::device_loss() const {
  const std::scoped_lock lock(loss_mutex_);
  return device_loss_;
}

bool Runtime::note_if_device_lost(const std::exception_ptr& failure) {
  try {
    std::rethrow_exception(failure);
  } catch (const DeviceReset& reset) {
    if (options_.loading.hub.on_notice) options_.loading.hub.on_notice(reset.what());
    cache_.forget_all();  // The next request opens the device anew.
    return true;
  } catch (const DeviceLost& loss) {
    std::unique_lock lock(loss_mutex_);
    if (device_loss_) return true;
    device_loss_ = loss.what();
    lock.unlock();
    options_.on_device_lost();
    return true;
  } catch (...) {
    return false;
  }
}

void Runtime::unload(const ModelSpec& model) { cache_.unload(cache_key(model)); }

void Runtime::set_idle_time(const ModelSpec& model, std::chrono::milliseconds idle_time) {
  cache_.set_idle_time(cache_key(model), idle_time);
}

std::optional<std::chrono::milliseconds> Runtime::time_left(const ModelSpec& model) const {
  return cache_.time_left(cache_key(model));
}

bool Runtime::is_loaded(const ModelSpec& model) const { return cache_.has(cache_key(model)); }

bool Runtime::is_loading(const ModelSpec& model) const { return cache_.is_loading(cache_key(model)); }

std::shared_ptr<LoadedModel> Runtime::peek(const ModelSpec& model) const {
  return std::static_pointer_cast<LoadedModel>(cache_.peek(cache_key(model)));
}

std::shared_ptr<LoadedModel> Runtime::read(const ModelSpec& model) {
  LoadContext context = options_.loading;
  context.before_reading = [this](const std::filesystem::path& path) { cache_.make_room(size_on_disk(path)); };
  std::shared_ptr<LoadedModel> loaded = load_model(model, context);
  const auto* embedder = dynamic_cast<const LoadedEmbedder*>(loaded.get());
  require(embedder == nullptr || embedder->model.is_reranker() == (model.role == ModelRole::reranking),
          "it is not a model for {}", role_name(model.role));
  return loaded;
}

}  // namespace myna
