#include "llm/models/expert_weights.h"

#include "llm/models/checkpoint.h"

namespace myna {
namespace {

constexpr int kMaxExperts = 4096;
constexpr int kMaxHidden = 1 << 17;

struct ExpertShape {
  int count = 0;
  int width = 0;
  int hidden = 0;
};

GatedLayers read_expert(const Weights& block, const ExpertShape& shape, int index) {
  const auto [count, width, hidden] = shape;
  if (const Weights own = block["mlp.experts"][index]; own.has("down_proj.weight")) {
    return {.gate = {own.matrix("gate_proj.weight", hidden, width)},
            .up = {own.matrix("up_proj.weight", hidden, width)},
            .down = {own.matrix("down_proj.weight", width, hidden)}};
  }
  const auto half = [&](std::string_view name, int which) {
    constexpr std::string_view kBoth = "ffn_gate_up_exps.weight";
    if (!block.has(kBoth)) return block.stacked_matrix(name, {count, hidden, width}, index * hidden, hidden);
    return block.stacked_matrix(kBoth, {count, 2 * hidden, width}, (2 * index + which) * hidden, hidden);
  };
  return {.gate = {half("ffn_gate_exps.weight", 0)},
          .up = {half("ffn_up_exps.weight", 1)},
          .down = {block.stacked_matrix("ffn_down_exps.weight", {count, width, hidden}, index * width, width)}};
}

}  // namespace

MixtureOfExperts read_experts(const ModelSettings& settings, const Weights& block, Norm norm, bool renormalize) {
  constexpr int kSoftmax = 1;
  settings.require_default({.gguf = "expert_gating_func"}, kSoftmax);
  settings.require_default({.gguf = "expert_weights_scale"}, 1);
  const SettingKey count_key{settings.has({"num_local_experts"}) ? "num_local_experts" : "num_experts", "expert_count"};
  const ExpertShape shape{
      .count = settings.count(count_key, {}, kMaxExperts),
      .width = norm.scale.columns,
      .hidden = settings.count({"moe_intermediate_size", "expert_feed_forward_length"}, {}, kMaxHidden)};

  // The router is not rounded, since a small error in a score changes which experts run.
  MixtureOfExperts mixture{
      .norm = std::move(norm),
      .router = block.in(Precision::f32).linear("ffn_gate_inp", {shape.width, shape.count, Bias::none}),
      .experts = {.active = settings.count({"num_experts_per_tok", "expert_used_count"}, {}, shape.count),
                  .renormalize = renormalize}};
  const Activation activation = read_activation(settings, {"hidden_act"}, Activation::silu);
  for (int index = 0; index < shape.count; ++index) {
    mixture.experts.all.push_back(read_expert(block, shape, index));
    mixture.experts.all.back().activation = activation;
  }
  return mixture;
}

}  // namespace myna
