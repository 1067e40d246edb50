#include "runtime/ollama_spec.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <utility>

#include "core/error.h"
#include "formats/client_json.h"
#include "formats/excerpt.h"
#include "hub/ollama_store.h"
#include "text/sampling/sampling_options.h"
#include "text/utf8.h"

namespace myna {
namespace {

using Json = nlohmann::ordered_json;

// Of a parameter that is about sampling. The others, such as num_gpu, say how Ollama is to run the model.
std::string_view sampling_option(std::string_view parameter) {
  constexpr auto kSame = std::to_array<std::string_view>({"temperature", "seed", "top_k", "top_p", "min_p", "typical_p",
                                                          "presence_penalty", "frequency_penalty", "mirostat",
                                                          "mirostat_tau", "mirostat_eta"});
  if (parameter == "repeat_penalty") return "repetition_penalty";
  if (parameter == "repeat_last_n") return "penalty_window";
  return std::ranges::count(kSame, parameter) > 0 ? parameter : "";
}

std::vector<OptionSetting> read_sampling(const Json& parameters) {
  std::vector<OptionSetting> settings;
  for (const auto& [name, value] : parameters.get_ref<const Json::object_t&>()) {
    const bool is_off = (name == "seed" || name == "top_k") && value == -1;
    if (is_off && name == "top_k") settings.push_back({name, "0"});
    if (!is_off && !sampling_option(name).empty())
      settings.push_back({std::string(sampling_option(name)), value.dump()});
  }
  SamplingOptions checked;
  bind_options(checked, kSamplingFields).apply(settings);
  return settings;
}

void add_layers(const OllamaModel& model, ModelSpec& spec) {
  for (const std::filesystem::path& file : model.adapters) spec.adapters.push_back({file.string()});

  const Json parameters = parse_client_json(model.parameters.empty() ? "{}" : model.parameters);
  const std::vector<OptionSetting> sampling = read_sampling(parameters);
  spec.sampling.insert(spec.sampling.begin(), sampling.begin(), sampling.end());
  spec.chat_defaults.stop = parameters.value("stop", std::vector<std::string>());
  if (const double most = parameters.value("num_predict", -1.0); most >= 1 && most < rule::kUnlimited) {
    spec.chat_defaults.max_tokens = static_cast<int>(most);
  }

  spec.chat_defaults.system = valid_utf8(model.system);
  for (const Json& message : parse_client_json(model.messages.empty() ? "[]" : model.messages)) {
    spec.chat_defaults.opening.push_back({message.at("role"), message.at("content")});
  }
}

}  // namespace

ModelSpec with_ollama_layers(ModelSpec spec, const HubSettings& hub) {
  if (spec.role != ModelRole::language) return spec;
  const std::optional<OllamaModel> model = find_ollama_model(spec.name, hub);
  if (!model) return spec;
  try {
    add_layers(*model, spec);
  } catch (const std::exception& error) {  // The JSON library throws where a value has the wrong type.
    fail("the parameters or messages of Ollama's model {} are bad: {}", excerpt(spec.name), error.what());
  }
  return spec;
}

}  // namespace myna
