#include <algorithm>
#include <cmath>

#include "llm/models/architectures/architectures.h"

// Gemma 2 (arXiv 2408.00118): norms after each sublayer as well as before, local attention in every other layer, and
// soft caps on the scores and the logits.
namespace myna {
namespace {

constexpr SettingKey kScoreDivisor{"query_pre_attn_scalar"};
constexpr int kUsualPattern = 2;

int usual_score_divisor(const ModelSizes& sizes) {
  constexpr int kLayersOf27B = 46;  // The one size that differs. GGUF has no key for it.
  return sizes.layers == kLayersOf27B ? std::max(1, sizes.width / sizes.heads) : sizes.head_size;
}

LanguageNetwork build(const NetworkSource& source) {
  const ModelSettings& settings = source.settings;
  const ModelSizes sizes = ModelSizes::read(settings);
  NetworkBuilder model(source, sizes, {keys::kScoreCap.gguf, keys::kLogitCap.gguf});
  model.count_norm_scales_from_one();
  const int rotary = model.add_rotary();
  const std::vector<int> windows = windows_by_pattern(settings, sizes.layers, kUsualPattern);
  const double score_divisor = settings.positive(kScoreDivisor, usual_score_divisor(sizes));

  model.for_each_layer([&](int layer) {
    SelfAttention attention = model.attention(layer, {.rotary = rotary, .window = windows[layer]});
    attention.score_scale = static_cast<float>(1 / std::sqrt(score_divisor));
    attention.soft_cap = read_soft_cap(settings, keys::kScoreCap);
    attention.post_norm = model.norm(layer, "post_attention_norm");
    model.add(std::move(attention));
    model.add(GatedMlp{.norm = model.norm(layer, "ffn_norm"),
                       .layers = model.gated_layers(layer, Activation::gelu_tanh),
                       .post_norm = model.norm(layer, "post_ffw_norm")});
  });
  LanguageNetwork network = model.finish();
  network.embedding_scale = std::sqrt(static_cast<float>(sizes.width));
  network.logit_cap = read_soft_cap(settings, keys::kLogitCap);
  return network;
}

void describe(const NetworkSource& source, GgufBuilder& gguf) {
  const ModelSettings& settings = source.settings;
  const ModelSizes sizes = ModelSizes::read(settings);
  gguf.set_decoder(source, "gemma2", Activation::gelu_tanh);
  gguf.require_implied(settings.positive(kScoreDivisor) == usual_score_divisor(sizes), kScoreDivisor.json);
  for (const SettingKey key : {keys::kScoreCap, keys::kLogitCap}) {
    gguf.require_implied(read_soft_cap(settings, key) > 0, key.json);
    gguf.set(key, GgufValue::number(read_soft_cap(settings, key)));
  }
  gguf.set(keys::kWindow, GgufValue::count(settings.count_or_zero(keys::kWindow)));
  gguf.set_windows(windows_by_pattern(settings, sizes.layers, kUsualPattern));
}

}  // namespace

Architecture gemma2_architecture() {
  const Architecture gemma3 = gemma3_architecture();
  return {.names = {"gemma2"},
          .build = build,
          .tensor_names = gemma3.tensor_names,
          .defaults = {{"head_dim", 256},
                       {"query_pre_attn_scalar", 256},
                       {"sliding_window", 4096},
                       {"attention.sliding_window", 4096},  // The first GGUF files lack this and the caps.
                       {"attn_logit_softcapping", 50},
                       {"final_logit_softcapping", 30}},
          .describe = describe,
          .arrange = gemma3.arrange};
}

}  // namespace myna
