#pragma once

#include <filesystem>
#include <functional>
#include <memory>

#include "hub/settings.h"
#include "llm/models/language_model.h"
#include "llm/split/ring.h"
#include "runtime/model_spec.h"

// The one way from a ModelSpec to files, a device and weights.
namespace myna {

struct LoadedModel;  // In loaded_models.h.

// What a front brings to a load, apart from the spec.
struct LoadContext {
  HubSettings hub = HubSettings::from_environment();  // Its `on_notice` gets the load's warnings too.

  // Each gets one line: which GPU "auto" has chosen, and which layers of a language model went where.
  std::function<void(std::string_view)> on_device = [](std::string_view) {};
  std::function<void(std::string_view)> on_split = [](std::string_view) {};

  // Gets the model's file or folder once it is on the disk, so that a cache can make room for it.
  std::function<void(const std::filesystem::path&)> before_reading = [](const std::filesystem::path&) {};
  Ring* ring = nullptr;  // If given, its ranks share a language model's layers. It outlives the model.
};

// Downloads the model if need be, and loads it as the LoadedModel of its role. Throws a Refusal if the spec itself is
// at fault, as it is when it names a GPU that this machine lacks.
std::shared_ptr<LoadedModel> load_model(const ModelSpec& spec, const LoadContext& context);

template <class Loaded>
std::shared_ptr<Loaded> load_as(const ModelSpec& spec, const LoadContext& context) {
  return std::static_pointer_cast<Loaded>(load_model(spec, context));
}

// ---- The steps of a load, for the tools that read or measure a model instead of running its jobs ----

// Throws an OptionError if the spec's options contradict each other, and a Refusal if they do not suit its role or its
// template does not parse.
void check_spec(const ModelSpec& spec);

Device device_for(const ModelSpec& spec, const LoadContext& context);

// The model's file or folder, downloaded first if need be. It is empty for the VAD that is built in.
std::filesystem::path locate(const ModelSpec& spec, const HubSettings& hub);

std::vector<AdapterFile> locate_adapters(const ModelSpec& spec, const HubSettings& hub);

// Downloads the adapters, the draft model and the VAD that the spec names, so that a mistake in one shows at once.
void locate_companions(const ModelSpec& spec, const HubSettings& hub);

// All the layers of a language model, on `ops`, which may hold other models too.
LanguageModel load_whole_language_model(Ops& ops, const Device& device, const ModelSpec& spec, const HubSettings& hub);

// What a rank other than 0 does under MPI. It holds its share of the layers until rank 0 has dropped the model.
void run_later_layers(const ModelSpec& spec, const LoadContext& context);

}  // namespace myna
