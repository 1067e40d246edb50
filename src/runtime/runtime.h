#pragma once

#include <chrono>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/catalog.h"
#include "runtime/loader.h"
#include "runtime/model_cache.h"
#include "runtime/openai_tokens.h"
#include "runtime/scheduler.h"
#include "runtime/voices.h"

namespace myna {

// In loaded_models.h.
struct LoadedRecognizer;
struct LoadedLanguageModel;
struct LoadedSpeechModel;
struct LoadedEmbedder;

struct RuntimeOptions {
  std::vector<ModelSpec> models;
  bool takes_any_name = false;  // As Catalog's.
  bool loads_on_demand = true;  // Otherwise a client's name only finds what `load` has loaded.
  std::string openai_tokenizer = kOpenAiTokenizer;
  LoadContext loading;
  ModelCacheOptions cache;  // Its `max_models` counts language models.
  SchedulerOptions scheduler;
  std::function<void()> on_device_lost = [] {};  // Called once, on any thread, when `device_loss` gets its value.
};

// A served model could not be downloaded or loaded, for another reason than OutOfDeviceMemory or DeviceLost.
class ModelUnavailable : public Error {
 public:
  using Error::Error;
};

struct Voice {
  std::shared_ptr<LoadedSpeechModel> model;
  VoiceOptions options;
};

// The models of a process and the scheduler that runs them. Any thread may use it. It outlives all that it returns.
class Runtime {
 public:
  explicit Runtime(RuntimeOptions options);

  // These take a client's name, as Catalog::choose does. They wait for the model to download and load, so the
  // scheduler's thread never calls them. A model stays loaded while it is held.
  std::shared_ptr<LoadedRecognizer> recognizer(std::string_view name = {});
  std::shared_ptr<LoadedLanguageModel> language_model(std::string_view name = {});
  std::shared_ptr<LoadedSpeechModel> speech_model(std::string_view name = {});
  std::shared_ptr<LoadedEmbedder> embedder(std::string_view name = {});
  std::shared_ptr<LoadedEmbedder> reranker(std::string_view name = {});

  // `wanted.preset` names one of the model's presets, a clone that `owner` has made, a saved voice, or another speech
  // model, which then speaks. No name and OpenAI's names mean the model's first voice. Throws UnknownName.
  Voice voice(std::string_view model, VoiceOptions wanted, int owner);

  // The names of the voices that `voice` accepts, without OpenAI's and without clones.
  std::vector<std::string> voice_names(const LoadedSpeechModel& model) const;

  std::shared_ptr<LoadedModel> load(const ModelSpec& model);
  std::shared_ptr<LoadedModel> for_client(const ModelSpec& model);  // As `load`, if clients may cause a load.
  void unload(const ModelSpec& model);                              // Once the work that holds it has ended.
  bool is_loaded(const ModelSpec& model) const;
  bool is_loading(const ModelSpec& model) const;

  // As ModelCache's.
  void set_idle_time(const ModelSpec& model, std::chrono::milliseconds idle_time);
  std::optional<std::chrono::milliseconds> time_left(const ModelSpec& model) const;

  // Null unless the model is loaded. This does not keep it from going idle.
  std::shared_ptr<LoadedModel> peek(const ModelSpec& model) const;

  // Why the GPU is lost, once a job or a load has found that it is. Only a new process can then serve the models.
  std::optional<std::string> device_loss() const;

  const RuntimeOptions& options() const { return options_; }
  const Catalog& catalog() const { return catalog_; }
  Clones& clones() { return clones_; }
  OpenAiTokens& openai_tokens() { return openai_tokens_; }
  Scheduler& scheduler() { return scheduler_; }

 private:
  template <class Loaded>
  std::shared_ptr<Loaded> load(ModelRole role, std::string_view name);
  std::shared_ptr<LoadedModel> read(const ModelSpec& model);
  bool note_if_device_lost(const std::exception_ptr& failure);

  const RuntimeOptions options_;
  mutable std::mutex loss_mutex_;
  std::optional<std::string> device_loss_;
  const Catalog catalog_;
  Clones clones_;
  OpenAiTokens openai_tokens_{options_.openai_tokenizer, options_.loading.hub};
  ModelCache cache_;
  Scheduler scheduler_;  // Last, since its jobs hold models.
};

}  // namespace myna
