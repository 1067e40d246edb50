#include <cmath>

#include "llm/models/architectures/architectures.h"

// Gemma 3: norms after each sublayer as well as before, and mostly local attention with a RoPE of its own.
namespace myna {
namespace {

Rope local_rope(const ModelSettings& model_settings, int head_size) {
  const ModelSettings settings = model_settings.lifting("rope_parameters");
  settings.require_default({"sliding_attention.rope_type"}, "default");
  const double base = settings.positive({"rope_local_base_freq", "rope.freq_base_swa"}, 10000);
  return {settings.positive({"sliding_attention.rope_theta"}, base), head_size};
}

float score_scale(const ModelSettings& settings, const ModelSizes& sizes) {
  constexpr int kLayersOf27B = 62;  // The one size that differs. GGUF has no key for it.
  const int usual = sizes.layers == kLayersOf27B ? std::max(1, sizes.width / sizes.heads) : sizes.head_size;
  return static_cast<float>(1 / std::sqrt(settings.positive({"query_pre_attn_scalar"}, usual)));
}

LanguageNetwork build(const ModelSource& source) {
  const ModelSettings& settings = source.settings;
  const ModelSizes sizes = ModelSizes::read(settings);
  NetworkBuilder model(source, sizes);
  model.count_norm_scales_from_one();
  const AttentionForm global{.rotary = model.add_rotary(), .head_norms = true};
  const AttentionForm local{.rotary = model.add_rotary(local_rope(settings, sizes.head_size)),
                            .window = settings.count_or_zero({"sliding_window", "attention.sliding_window"}),
                            .head_norms = true};
  const auto is_local = model.layers_of_kind("sliding_attention", [&](int layer) {
    const SettingKey pattern{"sliding_window_pattern", "attention.sliding_window_pattern"};
    if (settings.has_list(pattern)) return settings.numbers(pattern, sizes.layers)[layer] != 0;
    return local.window > 0 && (layer + 1) % settings.count(pattern, 6) != 0;
  });

  for (int layer = 0; layer < sizes.layers; ++layer) {
    SelfAttention attention = model.attention(layer, is_local[layer] ? local : global);
    attention.score_scale = score_scale(settings, sizes);
    attention.post_norm = model.norm(layer, "post_attention_norm");
    model.add(std::move(attention));
    model.add(GatedMlp{.norm = model.norm(layer, "ffn_norm"),
                       .layers = model.gated_layers(layer, Activation::gelu_tanh),
                       .post_norm = model.norm(layer, "post_ffw_norm")});
  }
  LanguageNetwork network = model.finish();
  network.embedding_scale = std::sqrt(static_cast<float>(sizes.width));
  return network;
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
                       {"rope_theta", 1e6}}};
}

}  // namespace myna
