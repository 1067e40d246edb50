#include "llm/models/architectures/architectures.h"

// Mistral: Llama with a sliding window.
namespace myna {
namespace {

LanguageNetwork build(const ModelSource& source) {
  NetworkBuilder model(source, ModelSizes::read(source.settings));
  const int rotary = model.add_rotary();
  const int window = source.settings.count_or_zero({"sliding_window"});
  const std::vector<bool> slides = model.layers_of_kind("sliding_attention", [](int) { return true; });
  for (int layer = 0; layer < model.sizes().layers; ++layer) {
    model.add(model.attention(layer, {.rotary = rotary, .window = slides[layer] ? window : 0, .pairs_in_gguf = true}));
    model.add(model.gated_mlp(layer));
  }
  return model.finish();
}

}  // namespace

Architecture mistral_architecture() {
  return {.names = {"mistral", "ministral"}, .build = build, .defaults = {{"sliding_window", 4096}}};
}

}  // namespace myna
