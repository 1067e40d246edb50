#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "llm/models/architectures/architectures.h"
#include "llm/models/checkpoint.h"
#include "llm/models/expert_weights.h"
#include "llm/models/mamba_weights.h"
#include "nn/gated_delta_net.h"

// Qwen3.5: mostly Gated DeltaNet, with gated attention in every fourth layer, and either an MLP or experts. For text
// alone, its three-part RoPE is the ordinary one.
namespace myna {
namespace {

constexpr SettingKey kKeyHeads{"linear_num_key_heads", "ssm.group_count"};
constexpr SettingKey kValueHeads{"linear_num_value_heads", "ssm.time_step_rank"};
constexpr SettingKey kKeySize{"linear_key_head_dim", "ssm.state_size"};
constexpr SettingKey kTaps{"linear_conv_kernel_dim", "ssm.conv_kernel"};
constexpr SettingKey kSharedWidth{"shared_expert_intermediate_size", "expert_shared_feed_forward_length"};

DeltaRule read_rule(const NetworkSource& source, const Weights& block) {
  const ModelSettings& settings = source.settings;
  constexpr int kMaxSize = DeltaRule::kMaxKeySize;
  DeltaRule rule{.key_heads = settings.count(kKeyHeads, {}, ModelSizes::kMaxHeads),
                 .value_heads = settings.count(kValueHeads, {}, ModelSizes::kMaxHeads),
                 .key_size = settings.count(kKeySize, {}, kMaxSize),
                 .value_size = block.rows("ssm_norm.weight", kMaxSize),
                 .tiled_heads = settings.is_gguf()};
  require(rule.value_heads % rule.key_heads == 0, "{}: {} value heads cannot share {} key heads evenly",
          settings.file(), rule.value_heads, rule.key_heads);
  require_head_size(settings.file(), rule.key_size);
  require_head_size(settings.file(), rule.value_size);
  require(!source.mixes_formats || rule.value_heads == rule.key_heads,
          "{}: GGUF reorders this model's heads, so an adapter must be in the same format as it", settings.file());

  rule.decay_rate = read_decay_rates(source, block, rule.value_heads);
  rule.decay_bias = block.tensor("ssm_dt.bias", 1, rule.value_heads);
  return rule;
}

GatedDeltaNet delta_net(const NetworkSource& source, NetworkBuilder& model, int layer) {
  const Weights block = model.block(layer);
  const DeltaRule rule = read_rule(source, block);
  const int width = model.sizes().width;
  const int values = rule.value_heads * rule.value_size;
  const int channels = 2 * rule.key_heads * rule.key_size + values;
  const int taps = source.settings.count(kTaps, {}, ModelSizes::kMaxTaps);
  // The gates are not rounded, since an error in a decay grows with every token.
  const std::vector<JoinedPart> gates{{"ssm_beta", rule.value_heads, Bias::none},
                                      {"ssm_alpha", rule.value_heads, Bias::none}};
  return {.norm = model.norm(layer, "attn_norm"),
          .qkv = block.linear("attn_qkv", {width, channels, Bias::none}),
          .filter = {block.transposed().tensor("ssm_conv1d.weight", taps, channels)},
          .rule_gates = block.in(Precision::f32).joined_linear(width, gates),
          .rule = rule,
          .head_norm = block.rms_norm("ssm_norm", rule.value_size, model.sizes().epsilon),
          .output_gate = block.linear("attn_gate", {width, values, Bias::none}),
          .out = block.linear("ssm_out", {values, width, Bias::none}),
          .state_offset = model.reserve_recurrent_floats((taps - 1) * channels + rule.state_size())};
}

LanguageNetwork build(const NetworkSource& source) {
  const ModelSettings& settings = source.settings;
  settings.require_default({"hidden_act"}, "silu");
  NetworkBuilder model(source, ModelSizes::read(settings));
  model.count_norm_scales_from_one();
  const AttentionForm form{.rotary = model.add_partial_rotary(), .head_norms = true, .output_gate = true};

  model.for_each_layer([&](int layer) {
    const Weights block = model.block(layer);
    if (block.has("ssm_a")) {
      model.add(delta_net(source, model, layer));
    } else {
      model.add(model.attention(layer, form));
    }
    model.add(experts_or_mlp(source, model, layer, {}, "post_attention_norm"));
  });
  return model.finish();
}

// How many pairs of channels turn with each of time, height and width.
std::vector<std::int64_t> rope_sections(const ModelSettings& settings) {
  const SettingKey key{"rope_parameters.mrope_section"};
  const std::vector<double> given = settings.has(key) ? settings.numbers(key, 3) : std::vector<double>{11, 11, 10};
  std::vector<std::int64_t> sections(4);
  std::ranges::transform(given, sections.begin(), [](double pairs) { return std::llround(pairs); });
  return sections;
}

void describe(const NetworkSource& source, GgufBuilder& gguf) {
  const ModelSettings& settings = source.settings;
  const bool is_sparse = has_experts(source.weights["blk"][0]);
  gguf.set_decoder(source, is_sparse ? "qwen35moe" : "qwen35");
  gguf.set({.gguf = "rope.dimension_sections"}, GgufValue::integers(rope_sections(settings)));
  for (const SettingKey key : {kKeyHeads, kValueHeads, kKeySize, kTaps})
    gguf.set(key, GgufValue::count(settings.count(key)));
  const std::int64_t value_size = settings.count({"linear_value_head_dim"});
  gguf.set({.gguf = "ssm.inner_size"}, GgufValue::count(settings.count(kValueHeads) * value_size));
  std::vector<std::int64_t> is_recurrent(gguf.blocks());
  for (int layer = 0; layer < std::ssize(is_recurrent); ++layer)
    is_recurrent[layer] = source.weights["blk"][layer].has("ssm_a");
  gguf.set({.gguf = "attention.recurrent_layers"}, {GgufType::boolean, is_recurrent});
  if (!is_sparse) return;
  describe_experts(source, gguf);
  warn_of_dense_layers(source, gguf);
  gguf.set(kSharedWidth, GgufValue::count(settings.count(kSharedWidth)));
}

// transformers keeps the value heads of one key head together, and GGUF deals them out in turn. They take the places
// from `first` to `end`.
IndexMap tiled_heads(const ModelSettings& settings, int first, std::int64_t end) {
  const int key_heads = settings.count(kKeyHeads), value_heads = settings.count(kValueHeads);
  const int sharing = value_heads / key_heads, size = static_cast<int>(end - first) / value_heads;
  return [=](int index) {
    if (index < first) return index;
    const int head = (index - first) / size;
    return index + (head % sharing * key_heads + head / sharing - head) * size;
  };
}

SourceTensor with_tiled_heads(const ModelSettings& settings, const SourceTensor& tensor) {
  const auto is = [&](std::string_view ending) { return tensor.name.ends_with(ending); };
  if (settings.count(kKeyHeads) == settings.count(kValueHeads)) return tensor;
  const std::int64_t outputs = tensor.shape.front();
  if (is("ssm_out.weight")) return moved_columns(tensor, tiled_heads(settings, 0, tensor.columns()));
  if (is("attn_qkv.weight") || is("ssm_conv1d.weight"))
    return moved_outputs(tensor,
                         tiled_heads(settings, 2 * settings.count(kKeyHeads) * settings.count(kKeySize), outputs));
  if (is("attn_gate.weight") || is("ssm_alpha.weight") || is("ssm_beta.weight") || is("ssm_a") || is("ssm_dt.bias"))
    return moved_outputs(tensor, tiled_heads(settings, 0, outputs));
  return tensor;
}

SourceTensor arrange(const ModelSettings& settings, const SourceTensor& tensor) {
  if (tensor.name.ends_with("ssm_norm.weight")) return tensor;
  if (tensor.name.ends_with("norm.weight")) return counted_from_one(tensor);
  return with_tiled_heads(settings, tensor.name.ends_with("ssm_a") ? changed_values(tensor, decay_rate_of) : tensor);
}

}  // namespace

Architecture qwen35_architecture() {
  return {.names = {"qwen35", "qwen35moe", "qwen3_5_text", "qwen3_5_moe_text"},
          .build = build,
          .tensor_names = {{"post_attention_layernorm", "post_attention_norm"},
                           {"linear_attn.in_proj_qkv", "attn_qkv"},
                           {"linear_attn.in_proj_z", "attn_gate"},
                           {"linear_attn.in_proj_a", "ssm_alpha"},
                           {"linear_attn.in_proj_b", "ssm_beta"},
                           {"linear_attn.A_log", "ssm_a"},
                           {"linear_attn.dt_bias", "ssm_dt.bias"},
                           {"linear_attn.out_proj", "ssm_out"},
                           {"linear_attn.", "ssm_"},
                           {"mlp.shared_expert_gate", "ffn_gate_inp_shexp"}},
          .defaults = {{"partial_rotary_factor", 0.25}},
          .describe = describe,
          .arrange = arrange};
}

}  // namespace myna
