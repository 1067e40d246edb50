#include "llm/models/architectures/architectures.h"

// Llama 2 and 3, and the SmolLM models. In GGUF, Mistral also goes by this name.
namespace myna {
namespace {

// SmolLM3 gives some layers no positions.
std::vector<double> layers_with_rope(const ModelSource& source, int layers) {
  std::vector<double> uses(layers, 1);
  if (source.architecture != "smollm3") return uses;
  if (source.settings.has({"no_rope_layers"})) return source.settings.numbers({"no_rope_layers"}, layers);
  const int interval = source.settings.count({"no_rope_layer_interval"}, 4);
  for (int layer = interval - 1; layer < layers; layer += interval) uses[layer] = 0;
  return uses;
}

LanguageNetwork build(const ModelSource& source) {
  source.settings.require_default({"use_sliding_window"}, 0);
  source.settings.require_default({.gguf = "expert_count"}, 0);
  NetworkBuilder model(source, ModelSizes::read(source.settings));
  const int rotary = model.add_rotary();
  const int window = source.settings.count_or_zero({.gguf = "attention.sliding_window"});
  const std::vector<double> has_rope = layers_with_rope(source, model.sizes().layers);
  for (int layer = 0; layer < model.sizes().layers; ++layer) {
    const int layer_rotary = has_rope[layer] != 0 ? rotary : SelfAttention::kNoRotary;
    model.add(model.attention(layer, {.rotary = layer_rotary, .window = window, .pairs_in_gguf = true}));
    model.add(model.gated_mlp(layer));
  }
  return model.finish();
}

}  // namespace

Architecture llama_architecture() { return {.names = {"llama", "smollm3"}, .build = build}; }

}  // namespace myna
