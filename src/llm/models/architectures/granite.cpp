#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "llm/models/architectures/architectures.h"
#include "llm/models/expert_weights.h"
#include "llm/models/mamba_weights.h"

// Granite 3 and 4: Llama with four multipliers. It may have experts, a shared MLP beside them, and Mamba 2 in place of
// attention in most layers. The tensors say which.
namespace myna {
namespace {

constexpr SettingKey kEmbeddingScale{"embedding_multiplier", "embedding_scale"};
constexpr SettingKey kResidualScale{"residual_multiplier", "residual_scale"};
constexpr SettingKey kAttentionScale{"attention_multiplier", "attention.scale"};
constexpr SettingKey kLogitDivisor{"logits_scaling", "logit_scale"};
constexpr SettingKey kUsesRope{.gguf = "rope.scaling.finetuned"};
constexpr Mamba2Names kHybridNames{"mamba_expand", "mamba_d_conv", "mamba_d_state", "mamba_n_heads", "mamba_n_groups"};

bool uses_rope(const NetworkSource& source) {
  if (source.architecture != "granitemoehybrid") return source.settings.flag(kUsesRope, true);
  return source.settings.text({"position_embedding_type"}, "nope") == "rope";
}

// In GGUF, 0 stands for the usual value.
float multiplier(const ModelSettings& settings, SettingKey key, float usual = 1) {
  constexpr double kMost = 1e6;
  const double value = settings.number(key, 0);
  if (value == 0 && (settings.is_gguf() || !settings.has(key))) return usual;
  if (value < 1 / kMost || value > kMost) settings.refuse(key, "a number from a millionth to a million");
  return static_cast<float>(value);
}

// A folder's "shared_mlp" is GGUF's shared expert, or its MLP in a layer without experts.
std::string shared_name(const Weights& block, std::string_view part) {
  return fmt::format("ffn_{}{}", part, has_experts(block) ? "_shexp" : "");
}

GatedLayers shared_mlp(const Weights& block, int width) {
  const int hidden = std::max(1, block.rows("shared_mlp.input_linear.weight", ModelSizes::kMaxWidth) / 2);
  const auto half = [&](std::string_view part, int first) {
    return block.joined_linear(width, {{.name = "shared_mlp.input_linear",
                                        .out = 2 * hidden,
                                        .bias = Bias::none,
                                        .rows = RowChoice::range(first, hidden),
                                        .written_as = shared_name(block, part)}});
  };
  return {half("gate", 0), half("up", hidden),
          block.joined_linear(hidden, {{.name = "shared_mlp.output_linear",
                                        .out = width,
                                        .bias = Bias::none,
                                        .written_as = shared_name(block, "down")}})};
}

Sublayer feed_forward(const NetworkSource& source, const NetworkBuilder& model, int layer) {
  const Weights block = model.block(layer);
  if (!block.has("shared_mlp.input_linear.weight")) return experts_or_mlp(source, model, layer, kExpertsAsWideAsMlp);
  GatedMlp shared{model.norm(layer, "ffn_norm"), shared_mlp(block, model.sizes().width)};
  if (!has_experts(block)) return shared;
  MixtureOfExperts mixture = read_experts(source.settings, block, shared.norm, kExpertsAsWideAsMlp);
  mixture.shared = {shared.layers};
  return mixture;
}

// Every sublayer's output is multiplied by a constant. To spare that work, the residual stream is held divided by it.
// Only norms read the stream, and they give the same once their epsilon is divided by the constant's square.
LanguageNetwork build(const NetworkSource& source) {
  const ModelSettings& settings = source.settings;
  settings.require_default({"hidden_act"}, "silu");
  const float residual_scale = multiplier(settings, kResidualScale);
  ModelSizes sizes = ModelSizes::read(settings);
  const float epsilon = sizes.epsilon;
  sizes.epsilon /= residual_scale * residual_scale;
  NetworkBuilder model(source, sizes,
                       {kEmbeddingScale.gguf, kResidualScale.gguf, kAttentionScale.gguf, kLogitDivisor.gguf});
  const int rotary = uses_rope(source) ? model.add_rotary() : SelfAttention::kNoRotary;

  model.for_each_layer([&](int layer) {
    if (model.block(layer).has("ssm_a")) {
      model.add(read_mamba2(source, kHybridNames, model, layer, epsilon));
    } else {
      SelfAttention attention = model.attention(layer, {.rotary = rotary, .pairs_in_gguf = true});
      attention.score_scale = multiplier(settings, kAttentionScale, 0);
      model.add(std::move(attention));
    }
    model.add(feed_forward(source, model, layer));
  });
  LanguageNetwork network = model.finish();
  network.embedding_scale = multiplier(settings, kEmbeddingScale);
  network.residual_scale = residual_scale;
  network.logit_scale = 1 / multiplier(settings, kLogitDivisor);
  return network;
}

void describe_shared_mlp(const Weights& block, int layer, GgufBuilder& gguf) {
  const auto take = [&](std::string_view part) {
    return gguf.tensors.extract(fmt::format("blk.{}.shared_mlp.{}_linear.weight", layer, part));
  };
  const auto add = [&](std::string_view part, SourceTensor tensor) {
    tensor.name = fmt::format("blk.{}.{}.weight", layer, shared_name(block, part));
    gguf.add(std::move(tensor));
  };
  const auto both = take("input");
  if (!both) return;
  const auto hidden = static_cast<int>(both.mapped().rows() / 2);
  for (const int first : {0, hidden}) {
    add(first == 0 ? "gate" : "up",
        picked_rows(both.mapped(), {hidden, both.mapped().columns()}, RowChoice::range(first, hidden).order));
  }
  add("down", take("output").mapped());
  gguf.set({.gguf = "expert_shared_feed_forward_length"}, GgufValue::count(hidden));
  if (!has_experts(block)) gguf.set(keys::kMlpWidth, GgufValue::count(hidden));
}

void describe(const NetworkSource& source, GgufBuilder& gguf) {
  const ModelSettings& settings = source.settings;
  const Weights blocks = source.weights["blk"];
  const auto is_mamba = [&](int layer) { return blocks[layer].has("ssm_a"); };
  const ModelSizes sizes = ModelSizes::read(settings);
  const bool is_hybrid = std::ranges::any_of(std::views::iota(0, sizes.layers), is_mamba);
  const bool is_sparse = has_experts(blocks[0]);
  const std::string_view attending = is_sparse ? "granitemoe" : "granite";
  gguf.set_decoder(source, is_hybrid ? "granitehybrid" : attending);
  for (const SettingKey key : {kEmbeddingScale, kResidualScale, kAttentionScale, kLogitDivisor})
    gguf.set(key, GgufValue::number(multiplier(settings, key)));
  gguf.set(kUsesRope, GgufValue::flag(uses_rope(source)));
  if (is_sparse && !is_hybrid && !uses_rope(source)) gguf.warn_that_llama_cpp_ignores("lack of RoPE");

  for (int layer = 0; layer < sizes.layers; ++layer) describe_shared_mlp(blocks[layer], layer, gguf);
  if (is_sparse) describe_experts(source, gguf, kExpertsAsWideAsMlp);
  if (!is_hybrid) return;
  describe_mamba2(source, kHybridNames, gguf);
  gguf.set_key_heads_by_layer(sizes);
}

}  // namespace

Architecture granite_architecture() {
  return {.names = {"granite", "granitemoe", "granitemoeshared", "granitehybrid", "granitemoehybrid"},
          .build = build,
          .tensor_names = after_mixer_names({{"block_sparse_moe.input_linear", "ffn_gate_up_exps"},
                                             {"block_sparse_moe.output_linear", "ffn_down_exps"},
                                             {"block_sparse_moe.router.layer", "ffn_gate_inp"},
                                             {"block_sparse_moe.router", "ffn_gate_inp"},
                                             {"block_sparse_moe", "mlp"}}),
          .defaults = {{"attention_multiplier", 1},
                       {"mamba_expand", 2},
                       {"mamba_d_conv", 4},
                       {"mamba_d_state", 256},
                       {"mamba_n_heads", 128},
                       {"mamba_n_groups", 1}},
          .describe = describe,
          .arrange = llama_architecture().arrange};
}

}  // namespace myna
