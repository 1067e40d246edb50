#include <algorithm>

#include "llm/models/architectures/architectures.h"
#include "llm/models/expert_weights.h"

// Mistral: Llama with a sliding window. Mixtral (arXiv 2401.04088) has experts in place of the MLP.
namespace myna {
namespace {

std::vector<int> layer_windows(const NetworkSource& source, const NetworkBuilder& model) {
  return model.windows(source.settings.count_or_zero(keys::kWindow), [](int) { return true; });
}

LanguageNetwork build(const NetworkSource& source) {
  NetworkBuilder model(source, ModelSizes::read(source.settings));
  const int rotary = model.add_rotary();
  const std::vector<int> windows = layer_windows(source, model);
  model.for_each_layer([&](int layer) {
    model.add(model.attention(layer, {.rotary = rotary, .window = windows[layer], .pairs_in_gguf = true}));
    model.add(experts_or_mlp(source, model, layer, kExpertsAsWideAsMlp));
  });
  return model.finish();
}

void describe(const NetworkSource& source, GgufBuilder& gguf) {
  const ModelSizes sizes = ModelSizes::read(source.settings);
  gguf.set_decoder(source, "llama");
  if (source.architecture == "mixtral") describe_experts(source, gguf, kExpertsAsWideAsMlp);
  const auto [least, most] = std::ranges::minmax(layer_windows(source, NetworkBuilder(source, sizes)));
  if (least != most) return gguf.limit_context(most);
  if (most > 0) gguf.set_window_that_llama_cpp_ignores(most);
}

}  // namespace

Architecture mistral_architecture() {
  return {.names = {"mistral", "ministral"},
          .build = build,
          .defaults = {{"sliding_window", 4096}},
          .describe = describe,
          .arrange = llama_architecture().arrange};
}

Architecture mixtral_architecture() {
  Architecture mixtral = mistral_architecture();
  mixtral.names = {"mixtral"};
  mixtral.defaults = {{"rope_theta", 1e6}, {"rms_norm_eps", 1e-5}};
  return mixtral;
}

}  // namespace myna
