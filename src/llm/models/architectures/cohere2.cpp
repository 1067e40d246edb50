#include "llm/models/architectures/architectures.h"

// Cohere 2, which is Command R7B and Command A: attention and the MLP run side by side after one layer norm. Local
// layers have RoPE, and global ones no positions.
namespace myna {
namespace {

constexpr SettingKey kEpsilon{"layer_norm_eps", "attention.layer_norm_epsilon"};
constexpr SettingKey kLogitScale{"logit_scale", "logit_scale"};
constexpr int kUsualPattern = 4;

struct ParallelBlock {
  void operator()(Ops& ops, const StackContext& context, Tensor x) const {
    const Tensor hidden = mlp.hidden(ops, x);
    attention(ops, context, x);
    ops.add_linear(x, hidden, mlp.layers.down);
  }

  SelfAttention attention;
  GatedMlp mlp;
};

ModelSizes read_sizes(const ModelSettings& settings) {
  ModelSizes sizes = ModelSizes::read(settings);
  sizes.epsilon = static_cast<float>(settings.positive(kEpsilon, 1e-5));
  return sizes;
}

LanguageNetwork build(const NetworkSource& source) {
  const ModelSettings& settings = source.settings;
  NetworkBuilder model(source, read_sizes(settings), {kLogitScale.gguf});
  model.center_norms();
  const int rotary = model.add_rotary();
  const std::vector<int> windows = windows_by_pattern(settings, model.sizes().layers, kUsualPattern);

  model.for_each_layer([&](int layer) {
    const int window = windows[layer];
    SelfAttention attention = model.attention(
        layer, {.rotary = window > 0 ? rotary : SelfAttention::kNoRotary, .window = window, .always_paired = true});
    attention.slot = model.reserve_cache(attention.form);
    model.add(ParallelBlock{attention, {attention.norm, model.gated_layers(layer)}});
  });
  LanguageNetwork network = model.finish();
  network.logit_scale = static_cast<float>(settings.positive(kLogitScale));
  return network;
}

void describe(const NetworkSource& source, GgufBuilder& gguf) {
  const ModelSettings& settings = source.settings;
  const ModelSizes sizes = read_sizes(settings);
  gguf.set_decoder(source, "cohere2");
  gguf.set_sizes(sizes, kEpsilon);
  gguf.metadata.try_emplace("cohere2.rope.scaling.type", GgufValue::text("none"));
  gguf.set(kLogitScale, GgufValue::number(settings.positive(kLogitScale)));
  gguf.set(keys::kWindow, GgufValue::count(settings.count_or_zero(keys::kWindow)));
  gguf.set_windows(windows_by_pattern(settings, sizes.layers, kUsualPattern));
}

}  // namespace

Architecture cohere2_architecture() {
  return {.names = {"cohere2"},
          .build = build,
          .defaults = {{"sliding_window", 4096}, {"logit_scale", 0.0625}},
          .describe = describe};
}

}  // namespace myna
