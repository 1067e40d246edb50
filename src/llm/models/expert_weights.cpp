#include "llm/models/expert_weights.h"

#include <fmt/format.h>

#include <algorithm>

#include "blocks/block.h"
#include "core/error.h"
#include "llm/models/checkpoint.h"

namespace myna {
namespace {

constexpr int kMaxExperts = 4096;
constexpr int kMaxHidden = 1 << 17;

constexpr SettingKey kScoring{"scoring_func", "expert_gating_func"};
constexpr SettingKey kRenormalize{"norm_topk_prob", "expert_weights_norm"};
constexpr SettingKey kShareScale{"routed_scaling_factor", "expert_weights_scale"};
constexpr SettingKey kGroups{"n_group", "expert_group_count"};
constexpr SettingKey kActiveGroups{"topk_group", "expert_group_used_count"};
constexpr std::string_view kFused = "ffn_gate_up_exps";

int gguf_number(Routing::Scoring scoring) { return scoring == Routing::Scoring::softmax ? 1 : 2; }

SettingKey count_key(const ModelSettings& settings) {
  for (const std::string_view name : {"n_routed_experts", "num_local_experts"}) {
    if (settings.has({name})) return {name, "expert_count"};
  }
  return {"num_experts", "expert_count"};
}

SettingKey active_key(const ModelSettings& settings) {
  return {settings.has({"top_k_experts"}) ? "top_k_experts" : "num_experts_per_tok", "expert_used_count"};
}

struct ExpertShape {
  int count = 0;
  int width = 0;
  int hidden = 0;
};

ExpertShape read_shape(const ModelSettings& settings, const ExpertForm& form, int width) {
  return {settings.count(count_key(settings), {}, kMaxExperts), width, settings.count(form.hidden, {}, kMaxHidden)};
}

// The gate's rows of a fused matrix, or the others.
RowChoice fused_half(bool interleaved, int hidden, int half) {
  if (!interleaved) return RowChoice::range(half * hidden, hidden);
  return {hidden, [half](int row) { return 2 * row + half; }};
}

// One kind of layer, such as the gates, of all experts.
class LayerStack {
 public:
  LayerStack(const Weights& stack, const Weights::Shape& shape, RowChoice rows)
      : stack_(stack), shape_(shape), rows_(std::move(rows)) {
    if (stack.has("bias")) biases_ = stack.floats("bias", {shape[0], shape[1]});
  }

  Linear operator[](int expert) const {
    Linear layer{stack_.stacked_matrix("weight", shape_, expert, rows_)};
    if (biases_.empty()) return layer;
    std::vector<float> bias(rows_.count);
    for (int row = 0; row < rows_.count; ++row) bias[row] = biases_[expert * shape_[1] + rows_.order(row)];
    layer.bias = stack_.tensor_of(bias, rows_.count);
    return layer;
  }

 private:
  Weights stack_;
  Weights::Shape shape_;
  RowChoice rows_;
  std::vector<float> biases_;
};

std::vector<GatedLayers> read_all(const Weights& block, const ExpertShape& shape, const ExpertForm& form,
                                  bool is_gguf) {
  const Weights stacks = form.transposed && !is_gguf ? block.transposed() : block;
  const auto half = [&](std::string_view name, int which) -> LayerStack {
    const auto [count, width, hidden] = shape;
    if (!block[kFused].has("weight")) return {stacks[name], {count, hidden, width}, RowChoice::range(0, hidden)};
    return {stacks[kFused], {count, 2 * hidden, width}, fused_half(form.interleaved && !is_gguf, hidden, which)};
  };
  const auto [count, width, hidden] = shape;
  const LayerStack gates = half("ffn_gate_exps", 0), ups = half("ffn_up_exps", 1);
  const LayerStack downs(stacks["ffn_down_exps"], {count, width, hidden}, RowChoice::range(0, width));

  std::vector<GatedLayers> all;
  for (int index = 0; index < count; ++index) {
    if (const Weights own = block["mlp.experts"][index]; own.has("down_proj.weight")) {
      all.push_back({{own.matrix("gate_proj.weight", hidden, width)},
                     {own.matrix("up_proj.weight", hidden, width)},
                     {own.matrix("down_proj.weight", width, hidden)},
                     form.activation});
    } else {
      all.push_back({gates[index], ups[index], downs[index], form.activation});
    }
  }
  return all;
}

Routing routing_of(const ModelSettings& settings, const Weights& block, const ExpertForm& form, int count) {
  // In GGUF, 0 leaves these to the architecture.
  if (settings.number({.gguf = kScoring.gguf}, 0) != 0) settings.require_default(kScoring, gguf_number(form.scoring));
  if (settings.number({.gguf = kShareScale.gguf}, 0) != 0) settings.require_default(kShareScale, form.scale);
  if (count % form.groups != 0 || (form.groups > 1 && count < 2 * form.groups))
    settings.refuse(kGroups, fmt::format("equal groups of at least 2 of the {} experts", count));

  Routing routing{.active = settings.count(active_key(settings), {}, count / form.groups * form.active_groups),
                  .renormalize = form.renormalize,
                  .scoring = form.scoring,
                  .groups = form.groups,
                  .active_groups = form.active_groups};
  if (block.has("exp_probs_b.bias")) {
    require(form.scoring == Routing::Scoring::sigmoid, "{}: a router with a bias for choosing must score by sigmoids",
            settings.file());
    routing.bias = block.tensor("exp_probs_b.bias", 1, count);
  }
  const bool has_scales = block.has("ffn_down_exps.scale");
  std::vector<float> scales = has_scales ? block.floats("ffn_down_exps.scale", {count}) : std::vector<float>(count, 1);
  for (float& scale : scales) scale *= static_cast<float>(form.scale);
  if (has_scales || form.scale != 1) routing.scales = block.tensor_of(scales, count);
  return routing;
}

// Without a gate of its own, "ffn_up_shexp" holds the gate's rows and then its own.
MixtureOfExperts::Shared read_shared(const Weights& block, int width, Activation activation) {
  const bool is_fused = !block.has("ffn_gate_shexp.weight");
  const int rows = block.rows("ffn_up_shexp.weight", ModelSizes::kMaxWidth);
  const int hidden = std::max(1, is_fused ? rows / 2 : rows);
  const auto half = [&](std::string_view name, int which) {
    if (!is_fused) return block.linear(name, {width, hidden, Bias::none});
    return block.joined_linear(width, {{"ffn_up_shexp", 2 * hidden, Bias::none, fused_half(false, hidden, which)}});
  };
  MixtureOfExperts::Shared shared{{half("ffn_gate_shexp", 0), half("ffn_up_shexp", 1),
                                   block.linear("ffn_down_shexp", {hidden, width, Bias::none}), activation}};
  if (block.has("ffn_gate_inp_shexp.weight"))
    shared.share = block.in(Precision::f32).linear("ffn_gate_inp_shexp", {width, 1, Bias::none});
  return shared;
}

// [experts, outputs, inputs] from a stored stack of [experts, inputs, outputs].
SourceTensor transposed_stack(const SourceTensor& stack) {
  require(!stack.unchanged.empty(), "the tensor {} is quantized, so it cannot be transposed", stack.name);
  const StoredTensor stored{stack.type, stack.shape, stack.unchanged};
  std::vector<SourceTensor> matrices;
  matrices.reserve(stored.rows());
  for (int expert = 0; expert < stored.rows(); ++expert) {
    const std::span bytes(stored.row(expert), stored.row(expert + 1));
    matrices.push_back(transposed_source(stack.name, {stack.type, {stack.shape[1], stack.shape[2]}, bytes}));
  }
  return stacked(std::move(matrices));
}

// Half of each expert's outputs, of a fused stack or of its biases.
SourceTensor half_of_stack(const SourceTensor& fused, const ExpertShape& shape, const RowChoice& half) {
  const auto row_of = [half](int row) { return row / half.count * 2 * half.count + half.order(row % half.count); };
  if (fused.name.ends_with("weight")) return picked_rows(fused, {shape.count, shape.hidden, shape.width}, row_of);
  const std::vector<float> both = fused.values();
  std::vector<float> biases(both.size() / 2);
  for (int row = 0; row < std::ssize(biases); ++row) biases[row] = both[row_of(row)];
  return computed_source(fused.name, std::move(biases), {shape.count, shape.hidden});
}

// Gives the block under `prefix` one tensor for all its experts' gates, and so on.
void stack_experts(const std::string& prefix, const ExpertShape& shape, const ExpertForm& form, GgufBuilder& gguf) {
  const auto add = [&](std::string_view part, std::string_view kind, SourceTensor tensor) {
    tensor.name = fmt::format("{}ffn_{}_exps.{}", prefix, part, kind);
    gguf.add(std::move(tensor));
  };
  for (const std::string_view part : {"gate_up", "down"}) {
    const auto stack = gguf.tensors.find(fmt::format("{}ffn_{}_exps.weight", prefix, part));
    if (form.transposed && stack != gguf.tensors.end() && !is_quantized(stack->second.type)) {
      gguf.require_implied(stack->second.shape.size() == 3, "the experts' sizes");
      stack->second = transposed_stack(stack->second);
    }
  }
  for (const std::string_view kind : {"weight", "bias"}) {
    const std::string name = fmt::format("{}{}.{}", prefix, kFused, kind);
    if (form.stays_fused || !gguf.tensors.contains(name)) continue;
    const SourceTensor fused = gguf.tensors.extract(name).mapped();
    add("gate", kind, half_of_stack(fused, shape, fused_half(form.interleaved, shape.hidden, 0)));
    add("up", kind, half_of_stack(fused, shape, fused_half(form.interleaved, shape.hidden, 1)));
  }
  for (const std::string_view part : {"gate", "up", "down"}) {
    std::vector<SourceTensor> matrices;
    while (const auto own =
               gguf.tensors.extract(fmt::format("{}mlp.experts.{}.{}_proj.weight", prefix, matrices.size(), part)))
      matrices.push_back(own.mapped());
    if (std::ssize(matrices) == shape.count) add(part, "weight", stacked(std::move(matrices)));
  }
}

}  // namespace

ExpertForm read_routing(const ModelSettings& settings, ExpertForm usual) {
  using enum Routing::Scoring;
  const int number = settings.count_or_zero({.gguf = kScoring.gguf}, gguf_number(sigmoid));
  const std::string name = settings.text({kScoring.json}, "");
  if (!name.empty() && name != "softmax" && name != "sigmoid") settings.refuse(kScoring, "softmax or sigmoid");
  if (name == "softmax" || number == gguf_number(softmax)) usual.scoring = softmax;
  if (name == "sigmoid" || number == gguf_number(sigmoid)) usual.scoring = sigmoid;

  usual.renormalize = settings.flag(kRenormalize, usual.renormalize);
  if (settings.number(kShareScale, 0) != 0) usual.scale = settings.positive(kShareScale);
  if (const int groups = settings.count_or_zero(kGroups, kMaxExperts); groups > 0) {
    const bool is_limited = groups > 1 && settings.text({"topk_method"}, "") != "greedy";
    usual.groups = is_limited ? groups : 1;
    usual.active_groups = is_limited ? settings.count(kActiveGroups, {}, groups) : 1;
  }
  return usual;
}

MixtureOfExperts read_experts(const ModelSettings& settings, const Weights& block, Norm norm, const ExpertForm& form) {
  const ExpertShape shape = read_shape(settings, form, norm.scale.columns);
  ExpertForm actual = form;
  if (form.activation != Activation::clamped_swish)
    actual.activation = read_activation(settings, keys::activation(form.activation), form.activation);

  // The router is not rounded, since a small error in a score changes which experts run.
  MixtureOfExperts mixture{
      .norm = std::move(norm),
      .router = block.in(Precision::f32).linear("ffn_gate_inp", {shape.width, shape.count, Bias::if_stored}),
      .experts = {.routing = routing_of(settings, block, form, shape.count)}};
  mixture.experts.all = read_all(block, shape, actual, settings.is_gguf());
  if (block.has("ffn_up_shexp.weight")) mixture.shared = read_shared(block, shape.width, actual.activation);
  return mixture;
}

Sublayer experts_or_mlp(const NetworkSource& source, const NetworkBuilder& model, int layer, const ExpertForm& form,
                        std::string_view norm) {
  const Weights block = model.block(layer);
  if (has_experts(block)) return read_experts(source.settings, block, model.norm(layer, norm), form);
  return GatedMlp{model.norm(layer, norm), model.gated_layers(layer)};
}

void describe_experts(const NetworkSource& source, GgufBuilder& gguf, const ExpertForm& form) {
  const ModelSettings& settings = source.settings;
  const ExpertShape shape = read_shape(settings, form, settings.count(keys::kWidth));
  gguf.set(count_key(settings), GgufValue::count(shape.count));
  gguf.set(form.hidden, GgufValue::count(shape.hidden));
  gguf.set(active_key(settings), GgufValue::count(settings.count(active_key(settings))));
  for (int layer = 0; layer < gguf.blocks(); ++layer) stack_experts(fmt::format("blk.{}.", layer), shape, form, gguf);
}

void describe_routing(const NetworkSource& source, GgufBuilder& gguf, const ExpertForm& form) {
  gguf.set(kScoring, GgufValue::count(gguf_number(form.scoring)));
  gguf.set(kRenormalize, GgufValue::flag(form.renormalize));
  gguf.set(kShareScale, GgufValue::number(form.scale));
  gguf.set(kGroups, GgufValue::count(form.groups));
  gguf.set(kActiveGroups, GgufValue::count(form.active_groups));
  if (form.groups > 1 && form.scoring == Routing::Scoring::softmax)
    gguf.warn_that_llama_cpp_ignores("way of ranking groups of experts");

  int dense = 0;
  while (dense < source.settings.count(keys::kLayers) && !has_experts(source.weights["blk"][dense])) ++dense;
  gguf.set({.gguf = "leading_dense_block_count"}, GgufValue::count(dense));
  warn_of_dense_layers(source, gguf, dense);

  const Weights block = source.weights["blk"][dense];
  const int shared = block.has("ffn_up_shexp.weight") ? block.rows("ffn_up_shexp.weight", ModelSizes::kMaxWidth) : 0;
  gguf.set({.gguf = "expert_shared_count"}, GgufValue::count(shared / source.settings.count(form.hidden)));
}

void warn_of_dense_layers(const NetworkSource& source, GgufBuilder& gguf, int first) {
  for (int layer = first; layer < source.settings.count(keys::kLayers); ++layer) {
    if (has_experts(source.weights["blk"][layer])) continue;
    gguf.warnings.emplace_back("llama.cpp cannot load this model, as some of its layers lack experts");
    return;
  }
}

}  // namespace myna
