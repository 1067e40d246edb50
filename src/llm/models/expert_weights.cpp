#include "llm/models/expert_weights.h"

#include <fmt/format.h>

#include "llm/models/checkpoint.h"

namespace myna {
namespace {

constexpr int kMaxExperts = 4096;
constexpr int kMaxHidden = 1 << 17;

constexpr SettingKey kHidden{"moe_intermediate_size", "expert_feed_forward_length"};
constexpr SettingKey kActive{"num_experts_per_tok", "expert_used_count"};
constexpr std::string_view kGateAndUp = "ffn_gate_up_exps.weight";

SettingKey count_key(const ModelSettings& settings) {
  return {settings.has({"num_local_experts"}) ? "num_local_experts" : "num_experts", "expert_count"};
}

struct ExpertShape {
  int count = 0;
  int width = 0;
  int hidden = 0;
};

ExpertShape read_shape(const ModelSettings& settings, int width) {
  return {settings.count(count_key(settings), {}, kMaxExperts), width, settings.count(kHidden, {}, kMaxHidden)};
}

GatedLayers read_expert(const Weights& block, const ExpertShape& shape, int index) {
  const auto [count, width, hidden] = shape;
  if (const Weights own = block["mlp.experts"][index]; own.has("down_proj.weight")) {
    return {.gate = {own.matrix("gate_proj.weight", hidden, width)},
            .up = {own.matrix("up_proj.weight", hidden, width)},
            .down = {own.matrix("down_proj.weight", width, hidden)}};
  }
  const auto half = [&](std::string_view name, int which) {
    if (!block.has(kGateAndUp)) return block.stacked_matrix(name, {count, hidden, width}, index * hidden, hidden);
    return block.stacked_matrix(kGateAndUp, {count, 2 * hidden, width}, (2 * index + which) * hidden, hidden);
  };
  return {.gate = {half("ffn_gate_exps.weight", 0)},
          .up = {half("ffn_up_exps.weight", 1)},
          .down = {block.stacked_matrix("ffn_down_exps.weight", {count, width, hidden}, index * width, width)}};
}

// Gives the block under `prefix` one tensor for all its experts' gates, and so on.
void stack_experts(const std::string& prefix, const ExpertShape& shape, GgufBuilder& gguf) {
  const auto take = [&](const std::string& name) { return gguf.tensors.extract(prefix + name); };
  const auto add = [&](std::string_view part, SourceTensor tensor) {
    tensor.name = fmt::format("{}ffn_{}_exps.weight", prefix, part);
    gguf.add(std::move(tensor));
  };
  if (const auto both = take(std::string(kGateAndUp))) {
    for (const int which : {0, 1}) {
      const auto row_of = [which, hidden = shape.hidden](int row) {
        return (row / hidden * 2 + which) * hidden + row % hidden;
      };
      add(which == 0 ? "gate" : "up", picked_rows(both.mapped(), {shape.count, shape.hidden, shape.width}, row_of));
    }
  }
  for (const std::string_view part : {"gate", "up", "down"}) {
    std::vector<SourceTensor> matrices;
    while (const auto own = take(fmt::format("mlp.experts.{}.{}_proj.weight", matrices.size(), part)))
      matrices.push_back(own.mapped());
    if (std::ssize(matrices) == shape.count) add(part, stacked(std::move(matrices)));
  }
}

}  // namespace

MixtureOfExperts read_experts(const ModelSettings& settings, const Weights& block, Norm norm, bool renormalize) {
  constexpr int kSoftmax = 1;
  settings.require_default({.gguf = "expert_gating_func"}, kSoftmax);
  settings.require_default({.gguf = "expert_weights_scale"}, 1);
  const ExpertShape shape = read_shape(settings, norm.scale.columns);

  // The router is not rounded, since a small error in a score changes which experts run.
  MixtureOfExperts mixture{
      .norm = std::move(norm),
      .router = block.in(Precision::f32).linear("ffn_gate_inp", {shape.width, shape.count, Bias::none}),
      .experts = {.routing = {.active = settings.count(kActive, {}, shape.count), .renormalize = renormalize}}};
  const Activation activation = read_activation(settings, {"hidden_act"}, Activation::silu);
  for (int index = 0; index < shape.count; ++index) {
    mixture.experts.all.push_back(read_expert(block, shape, index));
    mixture.experts.all.back().activation = activation;
  }
  return mixture;
}

void describe_experts(const NetworkSource& source, GgufBuilder& gguf) {
  const ModelSettings& settings = source.settings;
  const ExpertShape shape = read_shape(settings, settings.count(keys::kWidth));
  gguf.set(count_key(settings), GgufValue::count(shape.count));
  gguf.set(kHidden, GgufValue::count(shape.hidden));
  gguf.set(kActive, GgufValue::count(settings.count(kActive)));
  bool has_dense_layers = false;
  for (int layer = 0; layer < settings.count(keys::kLayers); ++layer) {
    stack_experts(fmt::format("blk.{}.", layer), shape, gguf);
    has_dense_layers |= !has_experts(source.weights["blk"][layer]);
  }
  if (has_dense_layers)
    gguf.warnings.emplace_back("llama.cpp cannot load this model, as some of its layers lack experts");
}

}  // namespace myna
