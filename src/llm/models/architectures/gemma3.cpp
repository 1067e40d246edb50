#include <cmath>

#include "llm/models/architectures/architectures.h"
#include "llm/models/rope_settings.h"

// Gemma 3: norms after each sublayer as well as before, and mostly local attention with a RoPE of its own.
namespace myna {
namespace {

constexpr SettingKey kScoreDivisor{"query_pre_attn_scalar"};
constexpr int kUsualPattern = 6;  // Every sixth layer is global.

int usual_score_divisor(const ModelSizes& sizes) {
  constexpr int kLayersOf27B = 62;  // The one size that differs. GGUF has no key for it.
  return sizes.layers == kLayersOf27B ? std::max(1, sizes.width / sizes.heads) : sizes.head_size;
}

LanguageNetwork build(const NetworkSource& source) {
  const ModelSettings& settings = source.settings;
  const ModelSizes sizes = ModelSizes::read(settings);
  NetworkBuilder model(source, sizes);
  model.count_norm_scales_from_one();
  const int global = model.add_rotary();
  const int local = model.add_rotary({local_rope_base(settings), sizes.head_size});
  const std::vector<int> windows = windows_by_pattern(settings, sizes.layers, kUsualPattern);
  const double score_divisor = settings.positive(kScoreDivisor, usual_score_divisor(sizes));

  model.for_each_layer([&](int layer) {
    SelfAttention attention = model.attention(
        layer, {.rotary = windows[layer] > 0 ? local : global, .window = windows[layer], .head_norms = true});
    attention.score_scale = static_cast<float>(1 / std::sqrt(score_divisor));
    attention.post_norm = model.norm(layer, "post_attention_norm");
    model.add(std::move(attention));
    model.add(GatedMlp{.norm = model.norm(layer, "ffn_norm"),
                       .layers = model.gated_layers(layer, Activation::gelu_tanh),
                       .post_norm = model.norm(layer, "post_ffw_norm")});
  });
  LanguageNetwork network = model.finish();
  network.embedding_scale = std::sqrt(static_cast<float>(sizes.width));
  return network;
}

void describe(const NetworkSource& source, GgufBuilder& gguf) {
  const ModelSettings& settings = source.settings;
  const ModelSizes sizes = ModelSizes::read(settings);
  gguf.set_decoder(source, "gemma3", Activation::gelu_tanh);
  gguf.require_implied(settings.positive(kScoreDivisor) == usual_score_divisor(sizes), kScoreDivisor.json);
  gguf.set(keys::kWindow, GgufValue::count(settings.count_or_zero(keys::kWindow)));
  gguf.set(keys::kLocalBase, GgufValue::number(local_rope_base(settings)));
  gguf.set_windows(windows_by_pattern(settings, sizes.layers, kUsualPattern));
}

SourceTensor arrange(const ModelSettings& /*settings*/, const SourceTensor& tensor) {
  return tensor.name.ends_with("norm.weight") ? counted_from_one(tensor) : tensor;
}

}  // namespace

Architecture gemma3_architecture() {
  return {.names = {"gemma3", "gemma3_text"},
          .build = build,
          .tensor_names = {{"post_attention_layernorm", "post_attention_norm"},
                           {"pre_feedforward_layernorm", "ffn_norm"},
                           {"post_feedforward_layernorm", "post_ffw_norm"}},
          .defaults = {{"num_hidden_layers", 26},
                       {"hidden_size", 2304},
                       {"intermediate_size", 9216},
                       {"num_attention_heads", 8},
                       {"num_key_value_heads", 4},
                       {"head_dim", 256},
                       {"query_pre_attn_scalar", 256},
                       {"max_position_embeddings", 131072},
                       {"sliding_window", 4096},
                       {"rope_theta", 1e6}},
          .describe = describe,
          .arrange = arrange};
}

}  // namespace myna
