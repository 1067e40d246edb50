#include <cmath>

#include "llm/models/architectures/architectures.h"

// Gemma 3: norms after each sublayer as well as before, and mostly local attention with a RoPE of its own.
namespace myna {
namespace {

constexpr SettingKey kLocalBase{"rope_local_base_freq", "rope.freq_base_swa"};
constexpr SettingKey kPattern{"sliding_window_pattern", "attention.sliding_window_pattern"};
constexpr SettingKey kScoreDivisor{"query_pre_attn_scalar"};
constexpr int kUsualPattern = 6;  // Every sixth layer is global.

double local_base(const ModelSettings& model_settings) {
  const ModelSettings settings = model_settings.lifting("rope_parameters");
  settings.require_default({"sliding_attention.rope_type"}, "default");
  return settings.positive({"sliding_attention.rope_theta"}, settings.positive(kLocalBase, 10000));
}

int usual_score_divisor(const ModelSizes& sizes) {
  constexpr int kLayersOf27B = 62;  // The one size that differs. GGUF has no key for it.
  return sizes.layers == kLayersOf27B ? std::max(1, sizes.width / sizes.heads) : sizes.head_size;
}

// 1 for each local layer, and 0 for each global one.
std::vector<int> local_layers(const ModelSettings& settings, const NetworkBuilder& model) {
  return model.windows(1, [&](int layer) {
    if (settings.has_list(kPattern)) return settings.numbers(kPattern, model.sizes().layers)[layer] != 0;
    return settings.count_or_zero(keys::kWindow) > 0 && (layer + 1) % settings.count(kPattern, kUsualPattern) != 0;
  });
}

LanguageNetwork build(const NetworkSource& source) {
  const ModelSettings& settings = source.settings;
  const ModelSizes sizes = ModelSizes::read(settings);
  NetworkBuilder model(source, sizes);
  model.count_norm_scales_from_one();
  const AttentionForm global{.rotary = model.add_rotary(), .head_norms = true};
  const AttentionForm local{.rotary = model.add_rotary({local_base(settings), sizes.head_size}),
                            .window = settings.count_or_zero(keys::kWindow),
                            .head_norms = true};
  const std::vector<int> is_local = local_layers(settings, model);
  const double score_divisor = settings.positive(kScoreDivisor, usual_score_divisor(sizes));

  model.for_each_layer([&](int layer) {
    SelfAttention attention = model.attention(layer, is_local[layer] ? local : global);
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
  gguf.set(kLocalBase, GgufValue::number(local_base(settings)));
  const std::vector<int> is_local = local_layers(settings, NetworkBuilder(source, sizes));
  gguf.set(kPattern, {GgufType::boolean, std::vector<std::int64_t>(is_local.begin(), is_local.end())});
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
