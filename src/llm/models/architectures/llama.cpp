#include "llm/models/architectures/architectures.h"
#include "llm/models/expert_weights.h"
#include "llm/models/rope_settings.h"

// Llama 2 and 3, and the SmolLM models. In GGUF, Mistral and Mixtral also go by this name.
namespace myna {
namespace {

std::vector<double> layers_with_rope(const NetworkSource& source, int layers) {
  return source.architecture == "smollm3" ? read_rope_flags(source.settings, layers) : std::vector<double>(layers, 1);
}

LanguageNetwork build(const NetworkSource& source) {
  source.settings.require_default({"use_sliding_window"}, 0);
  NetworkBuilder model(source, ModelSizes::read(source.settings));
  const int rotary = model.add_rotary();
  const int window = source.settings.count_or_zero({.gguf = keys::kWindow.gguf});
  const std::vector<double> has_rope = layers_with_rope(source, model.sizes().layers);
  model.for_each_layer([&](int layer) {
    const int layer_rotary = has_rope[layer] != 0 ? rotary : SelfAttention::kNoRotary;
    model.add(model.attention(layer, {.rotary = layer_rotary, .window = window, .pairs_in_gguf = true}));
    model.add(experts_or_mlp(source, model, layer, kExpertsAsWideAsMlp));
  });
  return model.finish();
}

void describe(const NetworkSource& source, GgufBuilder& gguf) {
  gguf.set_decoder(source, source.architecture);
  const int layers = source.settings.count(keys::kLayers);
  gguf.require_implied(source.architecture != "smollm3" ||
                           layers_with_rope(source, layers) == flags_skipping_every(kUsualRopeInterval, layers),
                       "no_rope_layers");
}

SourceTensor arrange(const ModelSettings& settings, const SourceTensor& tensor) {
  const auto is = [&](std::string_view part) { return tensor.name.find(part) != std::string::npos; };
  if (!is(".attn_q.") && !is(".attn_k.") && !is(".attn_qkv.")) return tensor;
  const ModelSizes sizes = ModelSizes::read(settings);
  const int first_value = (sizes.heads + sizes.key_heads) * sizes.head_size;  // Where all three are joined.
  return moved_outputs(tensor, [first_value, paired = paired_channels(sizes.head_size)](int row) {
    return row < first_value ? paired(row) : row;
  });
}

}  // namespace

Architecture llama_architecture() {
  return {.names = {"llama", "smollm3"}, .build = build, .describe = describe, .arrange = arrange};
}

}  // namespace myna
