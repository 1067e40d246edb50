#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "llm/models/architectures/architectures.h"
#include "llm/models/expert_weights.h"
#include "llm/models/latent_weights.h"
#include "llm/models/rope_settings.h"

// DeepSeek V2 (arXiv 2405.04434) and V3 (arXiv 2412.19437): latent attention, a few dense layers, and then experts,
// some of them shared. GLM 4.7 Flash is the same. GLM 5 adds an indexer, which picks the tokens that a query attends
// to. It picks all of a short text, so Myna leaves it out and limits the context to that length.
namespace myna {
namespace {

constexpr SettingKey kIndexedTokens{"index_topk", "attention.indexer.top_k"};
constexpr double kGgufYarnUnit = 0.1;  // GGUF holds that much of keys::kYarnBelow.

bool has_indexer(const NetworkSource& source) {
  return source.architecture == "glm_moe_dsa" || source.architecture == "glm-dsa";
}

ModelSizes read_sizes(const ModelSettings& settings, const LatentSizes& latent) {
  ModelSizes sizes = ModelSizes::read(settings);
  sizes.key_heads = 1;
  sizes.head_size = latent.turned + latent.rank;
  return sizes;
}

// Only routers that score by sigmoids have a bias, so that tells where a file does not say.
ExpertForm expert_form(const NetworkSource& source, int layers) {
  const ModelSettings& settings = source.settings;
  const bool has_bias = source.weights["blk"][layers - 1].has("exp_probs_b.bias");
  ExpertForm usual{.scoring = has_bias ? Routing::Scoring::sigmoid : Routing::Scoring::softmax,
                   .renormalize = has_bias && !settings.is_gguf()};

  // The first GGUF files of V2 and V3 lack their groups.
  const std::pair size(layers, settings.count_or_zero({.gguf = "expert_count"}));
  if (size == std::pair(60, 160) || size == std::pair(61, 256)) {
    usual.groups = 8;
    usual.active_groups = has_bias ? 4 : 3;
  }
  return read_routing(settings, usual);
}

double yarn_weight(const ModelSettings& settings) {
  return rope_settings(settings).number(keys::kYarnBelow, 0) / (settings.is_gguf() ? kGgufYarnUnit : 1);
}

int add_latent_rotary(const NetworkSource& source, NetworkBuilder& model, int turned) {
  // In GGUF, YaRN's two weights are equal.
  const double below = source.settings.number({.gguf = keys::kYarnBelow.gguf}, 0);
  const ModelSettings settings = source.settings.assuming({{std::string(keys::kYarnAbove.gguf), below}});
  ScaledRope scaled = read_rope(settings, source.weights, turned, model.sizes().context, source.wanted_context);
  require(2 * scaled.rope.pairs() == turned, "{}: RoPE turns {} channels of a head, expected {}", settings.file(),
          2 * scaled.rope.pairs(), turned);
  if (has_indexer(source)) scaled.context = std::min(scaled.context, settings.count(kIndexedTokens));
  return model.add_scaled_rotary(scaled);
}

LanguageNetwork build(const NetworkSource& source) {
  const ModelSettings& settings = source.settings;
  settings.require_default({.gguf = "attention.temperature_scale"}, 0);
  const LatentSizes latent = LatentSizes::read(settings);
  const ModelSizes sizes = read_sizes(settings, latent);
  NetworkBuilder model(source, sizes, {keys::kValueSize.gguf});
  const int rotary = add_latent_rotary(source, model, latent.turned);
  const double growth = yarn_growth(settings, sizes.context, yarn_weight(settings));
  const ExpertForm experts = expert_form(source, sizes.layers);

  model.for_each_layer([&](int layer) {
    LatentAttention attention = read_latent_attention(model, layer, latent);
    attention.rotary = rotary;
    attention.score_scale = static_cast<float>(growth * growth / std::sqrt(latent.turned + latent.unturned));
    if (has_indexer(source)) model.block(layer).ignore("indexer.");
    model.add(std::move(attention));
    model.add(experts_or_mlp(source, model, layer, experts));
  });
  LanguageNetwork network = model.finish();
  // No norm bounds a key's turned channels. Like a bias, they can dwarf the latent that would share their 12-bit scale.
  network.stack.has_outlying_keys = true;
  return network;
}

// llama.cpp does run the indexer. A layer without one uses the choice of the last layer that has.
void describe_indexer(const NetworkSource& source, int layers, GgufBuilder& gguf) {
  const ModelSettings& settings = source.settings;
  for (const SettingKey key : {kIndexedTokens, SettingKey{"index_n_heads", "attention.indexer.head_count"},
                               SettingKey{"index_head_dim", "attention.indexer.key_length"}})
    gguf.set(key, GgufValue::count(settings.count(key)));
  const SettingKey key{"indexer_types", "attention.indexer.types"};
  const auto kinds = settings.has(key) ? settings.texts(key, layers) : std::vector<std::string>(layers, "full");
  std::vector<std::int64_t> has_own(layers);
  for (int layer = 0; layer < layers; ++layer)
    has_own[layer] = kinds[layer] == "full" && source.weights["blk"][layer].has("indexer.attn_k.weight");
  gguf.set(key, {GgufType::boolean, has_own});
}

void describe(const NetworkSource& source, GgufBuilder& gguf) {
  const ModelSettings& settings = source.settings;
  const LatentSizes latent = LatentSizes::read(settings);
  ModelSizes sizes = read_sizes(settings, latent);
  gguf.set_architecture(has_indexer(source) ? "glm-dsa" : "deepseek2");
  gguf.set_sizes(sizes);
  gguf.set(keys::kMlpWidth, GgufValue::count(settings.count(keys::kMlpWidth)));
  gguf.require_activation(settings, Activation::silu);
  describe_latent_attention(source, gguf);

  const double weight = yarn_weight(settings);
  sizes.head_size = latent.turned;
  describe_rope(source, sizes, gguf, weight > 0 ? std::optional(1.0) : std::nullopt);
  if (weight != 0) gguf.set(keys::kYarnBelow, GgufValue::number(kGgufYarnUnit * weight));
  if (weight == 0 && yarn_growth(settings, sizes.context, 1) != 1)
    gguf.warn_that_llama_cpp_ignores("lack of mscale_all_dim");

  const ExpertForm experts = expert_form(source, sizes.layers);
  describe_experts(source, gguf, experts);
  describe_routing(source, gguf, experts);
  if (has_indexer(source)) describe_indexer(source, sizes.layers, gguf);
}

Architecture latent_architecture(std::vector<std::string_view> names, Metadata defaults) {
  return {.names = std::move(names),
          .build = build,
          .tensor_names = {{"self_attn.q_a_proj", "attn_q_a"},
                           {"self_attn.q_a_layernorm", "attn_q_a_norm"},
                           {"self_attn.q_b_proj", "attn_q_b"},
                           {"self_attn.kv_a_proj_with_mqa", "attn_kv_a_mqa"},
                           {"self_attn.kv_a_layernorm", "attn_kv_a_norm"},
                           {"self_attn.kv_b_proj", "attn_kv_b"},
                           {"self_attn.indexer.", "indexer."},
                           {"indexer.wq_b", "indexer.attn_q_b"},
                           {"indexer.wk", "indexer.attn_k"},
                           {"indexer.weights_proj", "indexer.proj"}},
          .defaults = std::move(defaults),
          .describe = describe};
}

}  // namespace

Architecture deepseek2_architecture() {
  return latent_architecture({"deepseek2", "deepseek_v2"}, {{"topk_method", "greedy"}});
}

Architecture deepseek3_architecture() {
  return latent_architecture({"deepseek_v3"}, {{"routed_scaling_factor", 2.5}, {"n_group", 8}, {"topk_group", 4}});
}

Architecture glm4_lite_architecture() {
  return latent_architecture({"glm4_moe_lite"}, {{"routed_scaling_factor", 1.8}, {"rms_norm_eps", 1e-5}});
}

Architecture glm5_architecture() {
  return latent_architecture({"glm-dsa", "glm_moe_dsa"}, {{"routed_scaling_factor", 2.5}, {"rms_norm_eps", 1e-5}});
}

}  // namespace myna
