#include "llm/embedding/modern_bert.h"

#include <algorithm>
#include <array>

#include "llm/models/gguf_builder.h"

namespace myna {
namespace {

constexpr SettingKey kNormEpsilon{"norm_eps", "attention.layer_norm_epsilon"};
constexpr SettingKey kGlobalRopeBase{"global_rope_theta", "rope.freq_base"};
constexpr SettingKey kLocalRopeBase{"local_rope_theta", "rope.freq_base_swa"};
constexpr SettingKey kLocalSpan{"local_attention", "attention.sliding_window"};  // Of both sides together.
constexpr SettingKey kGlobalEvery{"global_attn_every_n_layers", "attention.sliding_window_pattern"};
constexpr SettingKey kMlpActivation{"hidden_activation", "hidden_activation"};
constexpr SettingKey kClassifierPooling{"classifier_pooling", "classifier.pooling_type"};
constexpr SettingKey kClassifierActivation{"classifier_activation"};
constexpr int kGgufMean = 1, kGgufFirst = 2;

// Newer files give each kind of layer its own RoPE settings.
double rope_base(const ModelSettings& settings, bool is_local) {
  const ModelSettings own =
      settings.lifting("rope_parameters").lifting(is_local ? "sliding_attention" : "full_attention");
  own.require_default({"rope_type"}, "default");
  return own.positive({"rope_theta"},
                      is_local ? own.positive(kLocalRopeBase, 10000) : own.positive(kGlobalRopeBase, 160000));
}

// 1 for each local layer, and 0 for each global one.
std::vector<std::int64_t> local_blocks(const ModelSettings& settings) {
  const int layers = settings.count(keys::kLayers, {}, ModelSizes::kMaxLayers);
  std::vector<std::int64_t> is_local(layers);
  if (settings.has({"layer_types"})) {
    std::ranges::transform(settings.texts({"layer_types"}, layers), is_local.begin(),
                           [](const std::string& kind) { return kind == "sliding_attention"; });
  } else if (settings.has_list(kGlobalEvery)) {
    std::ranges::transform(settings.numbers(kGlobalEvery, layers), is_local.begin(),
                           [](double flag) { return flag != 0; });
  } else {
    for (int layer = 0; layer < layers; ++layer) is_local[layer] = layer % settings.count(kGlobalEvery, 3) != 0 ? 1 : 0;
  }
  return is_local;
}

// Files from before llama.cpp had the key were all run with the mean.
bool classifies_mean(const ModelSettings& settings) {
  if (settings.is_gguf()) return settings.count(kClassifierPooling, kGgufMean, kGgufFirst) == kGgufMean;
  const std::string pooling = settings.text(kClassifierPooling, "cls");
  if (pooling != "cls" && pooling != "mean") settings.refuse(kClassifierPooling, "cls or mean");
  return pooling == "mean";
}

}  // namespace

bool ModernBert::runs(const Checkpoint& checkpoint) {
  return checkpoint.architecture == "modernbert" || checkpoint.architecture == "modern-bert";
}

std::string ModernBert::gguf_name(const std::string& stored) {
  static constexpr auto kFromHuggingFace = std::to_array<Replacement>({
      {"model.", ""},
      {"embeddings.tok_embeddings", "token_embd"},
      {"embeddings.norm", "token_embd_norm"},
      {"final_norm", "output_norm"},
      {"layers.", "blk."},
      {"attn.Wqkv", "attn_qkv"},
      {"attn.Wo", "attn_output"},
      {"mlp_norm", "ffn_norm"},
      {"mlp.Wi", "ffn_up"},
      {"mlp.Wo", "ffn_down"},
      {"head.dense", "cls"},
      {"head.norm", "cls.norm"},
      {"classifier", "cls.output"},
  });
  return stored.starts_with("decoder.") ? "" : replace_parts(stored, kFromHuggingFace);
}

ModernBert::ModernBert(Ops& ops, const ModelSettings& settings, const Weights& weights, const UncachedForm& attention)
    : max_tokens_(settings.count(keys::kContext)),
      global_rotary_(Rope(rope_base(settings, false), attention.head_size).upload(ops)),
      local_rotary_(Rope(rope_base(settings, true), attention.head_size).upload(ops)),
      global_(attention),
      local_(attention) {
  local_.options.window = settings.count(kLocalSpan, 128) / 2 + 1;
  const int width = settings.count(keys::kWidth);
  const int hidden = settings.count(keys::kMlpWidth, {}, ModelSizes::kMaxWidth);
  const auto epsilon = static_cast<float>(settings.positive(kNormEpsilon, 1e-5));
  const auto norm = [&](const Weights& own) {
    return Norm{own.tensor("weight", 1, width), own.has("bias") ? own.tensor("bias", 1, width) : Buffer(), epsilon};
  };

  words_ = weights.matrix("token_embd.weight", weights.rows("token_embd.weight", ModelSettings::kMaxCount), width);
  embedding_norm_ = norm(weights["token_embd_norm"]);
  for (const std::int64_t is_local : local_blocks(settings)) {
    const Weights block = weights["blk"][static_cast<int>(blocks_.size())];
    const auto half = [&](int first) {
      return block.joined_linear(width, {{"ffn_up", 2 * hidden, Bias::if_stored, RowChoice::range(first, hidden)}});
    };
    blocks_.push_back({.attention_norm = blocks_.empty() ? Norm() : norm(block["attn_norm"]),
                       .qkv = block.linear("attn_qkv", {width, 3 * width, Bias::if_stored}),
                       .attention_out = block.linear("attn_output", {width, width, Bias::if_stored}),
                       .is_local = is_local != 0,
                       .mlp_norm = norm(block["ffn_norm"]),
                       .mlp = {half(0), half(hidden), block.linear("ffn_down", {hidden, width, Bias::if_stored}),
                               read_activation(settings, kMlpActivation, Activation::gelu_erf)}});
  }
  final_norm_ = norm(weights["output_norm"]);

  if (const Weights exact = weights.in(Precision::f32); exact.has("cls.output.weight")) {
    classifier_ = {.reads_mean = classifies_mean(settings),
                   .dense = exact.linear("cls", {width, width, Bias::if_stored}),
                   .activation = read_activation(settings, kClassifierActivation, Activation::gelu_erf),
                   .norm = norm(exact["cls.norm"]),
                   .out = exact.linear("cls.output", {width, 1})};
  }
  weights.ignore("cls.");  // Embedders may keep a head from pretraining.
}

Tensor ModernBert::hidden_states(Ops& ops, const TokenBatch& batch, WantedTokens wanted) const {
  const Table<const int> positions = ops.upload_table(batch.positions());
  const Tensor global_angles = ops.rotary_angles(global_rotary_, positions);
  const Tensor local_angles = ops.rotary_angles(local_rotary_, positions);
  const Tensor x = ops.normalize(ops.look_up(words_, ops.upload_table(batch.ids)), embedding_norm_);
  for (const Block& block : blocks_) {
    const ScratchScope scratch(ops);
    const bool has_norm = !block.attention_norm.scale.empty();
    const Tensor qkv = has_norm ? ops.project(x, {block.attention_norm, block.qkv}) : ops.linear(x, block.qkv);
    ops.rotate_heads(qkv.slice_columns(0, 2 * width()), global_.head_size,
                     block.is_local ? local_angles : global_angles);
    const auto [q, k, v] = qkv.split_columns<3>();
    ops.add_linear(x, ops.attention(q, k, v, batch.lengths, block.is_local ? local_ : global_), block.attention_out);
    ops.add_feed_forward(x, {block.mlp_norm, block.mlp.gate, block.mlp.activation, &block.mlp.up}, block.mlp.down);
  }
  return ops.normalize(wanted_rows(ops, x, batch, wanted), final_norm_);
}

Tensor ModernBert::scores(Ops& ops, const TokenBatch& batch) const {
  const Classifier& head = classifier_.value();
  const Tensor pooled = head.reads_mean
                            ? ops.pool(hidden_states(ops, batch, WantedTokens::all), batch.ranges(), Statistic::mean)
                            : hidden_states(ops, batch, WantedTokens::first_of_each_text);
  return ops.project(ops.linear(pooled, head.dense, {.activation = head.activation}), {head.norm, head.out});
}

void ModernBert::describe(const ModelSettings& settings, GgufBuilder& gguf) {
  gguf.set(kNormEpsilon, GgufValue::number(settings.positive(kNormEpsilon, 1e-5)));
  gguf.set(kGlobalRopeBase, GgufValue::number(rope_base(settings, false)));
  gguf.set(kLocalRopeBase, GgufValue::number(rope_base(settings, true)));
  gguf.set(kLocalSpan, GgufValue::count(settings.count(kLocalSpan, 128)));
  gguf.set(kGlobalEvery, {GgufType::boolean, local_blocks(settings)});
  gguf.set(kMlpActivation, GgufValue::text(settings.text(kMlpActivation, "gelu")));
  if (!gguf.tensors.contains("cls.output.weight")) return;
  gguf.set(kClassifierPooling, GgufValue::count(classifies_mean(settings) ? kGgufMean : kGgufFirst));
  gguf.require_implied(settings.text(kClassifierActivation, "gelu") == "gelu", kClassifierActivation.json);
}

}  // namespace myna
