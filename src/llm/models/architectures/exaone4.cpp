#include "llm/models/architectures/architectures.h"

// EXAONE 4 (arXiv 2507.11407): norms on the heads and after each sublayer, but none before. Where some layers are
// local, the global ones have no positions.
namespace myna {
namespace {

constexpr int kUsualPattern = 4;

LanguageNetwork build(const NetworkSource& source) {
  const ModelSettings& settings = source.settings;
  NetworkBuilder model(source, ModelSizes::read(settings));
  model.omit_first_norms();
  const int rotary = model.add_rotary();
  const int global_rotary = settings.count_or_zero(keys::kWindow) > 0 ? SelfAttention::kNoRotary : rotary;
  const std::vector<int> windows = windows_by_pattern(settings, model.sizes().layers, kUsualPattern);

  model.for_each_layer([&](int layer) {
    const int window = windows[layer];
    SelfAttention attention =
        model.attention(layer, {.rotary = window > 0 ? rotary : global_rotary, .window = window, .head_norms = true});
    attention.post_norm = model.norm(layer, "post_attention_norm");
    model.add(std::move(attention));
    model.add(GatedMlp{.layers = model.gated_layers(layer), .post_norm = model.norm(layer, "post_ffw_norm")});
  });
  return model.finish();
}

void describe(const NetworkSource& source, GgufBuilder& gguf) {
  constexpr int kLayersOf32B = 64;  // llama.cpp gives that size a window, and no other.
  const ModelSettings& settings = source.settings;
  const int layers = settings.count(keys::kLayers);
  const int window = settings.count_or_zero(keys::kWindow);
  gguf.set_decoder(source, "exaone4");
  if ((window > 0) != (layers == kLayersOf32B)) gguf.warn_that_llama_cpp_ignores(keys::kWindow.json);
  if (window == 0) return;
  gguf.set(keys::kWindow, GgufValue::count(window));
  gguf.set_windows(windows_by_pattern(settings, layers, kUsualPattern));
}

}  // namespace

Architecture exaone4_architecture() {
  return {.names = {"exaone4"},
          .build = build,
          .tensor_names = {{"post_attention_layernorm", "post_attention_norm"},
                           {"post_feedforward_layernorm", "post_ffw_norm"}},
          .defaults = {{"sliding_window", 4096}, {"rms_norm_eps", 1e-5}},
          .describe = describe};
}

}  // namespace myna
