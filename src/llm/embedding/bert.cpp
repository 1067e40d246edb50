#include "llm/embedding/bert.h"

#include <algorithm>
#include <array>

#include "core/error.h"
#include "formats/excerpt.h"
#include "llm/models/setting_keys.h"

namespace myna {
namespace {

constexpr int kMaxWidth = 1 << 18;

}  // namespace

std::string Bert::gguf_name(const std::string& stored) {
  static constexpr auto kFromHuggingFace = std::to_array<Replacement>({
      {"bert.", ""},
      {".gamma", ".weight"},
      {".beta", ".bias"},
      {"embeddings.word_embeddings", "token_embd"},
      {"embeddings.position_embeddings", "position_embd"},
      {"embeddings.token_type_embeddings", "token_types"},
      {"embeddings.LayerNorm", "token_embd_norm"},
      {"encoder.layer.", "blk."},
      {"attention.self.query", "attn_q"},
      {"attention.self.key", "attn_k"},
      {"attention.self.value", "attn_v"},
      {"attention.output.dense", "attn_output"},
      {"attention.output.LayerNorm", "attn_output_norm"},
      {"intermediate.dense", "ffn_up"},
      {"output.dense", "ffn_down"},
      {"output.LayerNorm", "layer_output_norm"},
      {"pooler.dense", "cls"},
      {"classifier", "cls.output"},
  });
  const bool is_for_training = stored.starts_with("cls.predictions.") || stored.starts_with("cls.seq_relationship.");
  return is_for_training || stored.ends_with("position_ids") ? "" : replace_parts(stored, kFromHuggingFace);
}

void Bert::require_runs(const Checkpoint& checkpoint) {
  require(runs(checkpoint), "{} has the architecture {}, expected bert for embedding or reranking",
          checkpoint.file.name, excerpt(checkpoint.architecture));
}

float Bert::epsilon(const ModelSettings& settings) { return static_cast<float>(settings.positive(kEpsilon, 1e-12)); }

Bert::Bert(Ops& ops, const Checkpoint& checkpoint, Precision precision)
    : width_(checkpoint.settings.count(keys::kWidth, {}, kMaxWidth)),
      activation_(read_activation(checkpoint.settings, {"hidden_act"}, Activation::gelu_erf)) {
  const ModelSettings& settings = checkpoint.settings;
  settings.require_default({"position_embedding_type"}, "absolute");
  settings.require_default({"is_decoder", "attention.causal"}, 0);
  const int heads = settings.count(keys::kHeads);
  require(width_ % heads == 0, "{}: a width of {} does not divide into {} heads", settings.file(), width_, heads);
  // A GPU's tensor cores want F16, but a CPU is fastest on the floats as they are.
  const bool rounds_keys = ops.device().prefers_f16 && precision != Precision::f32;
  attention_ = {.head_size = width_ / heads, .type = rounds_keys ? CacheType::f16 : CacheType::f32};
  require_head_size(settings.file(), attention_.head_size);

  const Weights weights(ops, checkpoint.file, precision, gguf_name);
  const auto rows = [&](std::string_view name) { return weights.rows(name, ModelSettings::kMaxCount); };
  const float epsilon = Bert::epsilon(settings);
  words_ = weights.matrix("token_embd.weight", rows("token_embd.weight"), width_);
  positions_ = weights.tensor("position_embd.weight", rows("position_embd.weight"), width_);
  const bool has_one_type = rows("token_types.weight") == width_;  // GGUF may store a single row as a vector.
  types_ = weights.tensor("token_types.weight", has_one_type ? 1 : rows("token_types.weight"), width_);
  embedding_norm_ = weights.layer_norm("token_embd_norm", width_, epsilon);

  const int layers = settings.count(keys::kLayers);
  const int hidden = settings.count(keys::kMlpWidth, {}, kMaxWidth);
  for (int layer = 0; layer < layers; ++layer) blocks_.push_back(read_block(weights["blk"][layer], hidden, epsilon));
  read_classifier(weights.in(Precision::f32), checkpoint.file.name);
  weights.require_all_used();
}

Bert::Block Bert::read_block(const Weights& block, int hidden, float epsilon) const {
  return {.qkv = block.joined_linear(width_, {{"attn_q", width_}, {"attn_k", width_}, {"attn_v", width_}}),
          .attention_out = block.linear("attn_output", {width_, width_}),
          .attention_norm = block.layer_norm("attn_output_norm", width_, epsilon),
          .up = block.linear("ffn_up", {width_, hidden}),
          .down = block.linear("ffn_down", {hidden, width_}),
          .mlp_norm = block.layer_norm("layer_output_norm", width_, epsilon)};
}

void Bert::read_classifier(const Weights& weights, const std::string& file) {
  const bool has_pooler = weights.has("cls.weight") && weights.rows("cls.weight", kMaxWidth) == width_;
  if (has_pooler && weights.has("cls.output.weight")) {
    classifier_ = {weights.linear("cls", {width_, width_}), weights.linear("cls.output", {width_, 1})};
  } else if (has_pooler) {
    weights.ignore("cls.");  // Embedders keep it from pretraining.
  } else {
    require(!weights.has("cls.weight") && !weights.has("cls.output.weight"),
            "{} has a classifier without its pooler, which llama.cpp's converter drops; use the model's safetensors",
            file);
  }
}

Tensor Bert::operator()(Ops& ops, const TokenBatch& batch, WantedTokens wanted) const {
  std::vector<int> positions;
  std::vector<int> first_rows;
  for (const int length : batch.lengths) {
    first_rows.push_back(static_cast<int>(positions.size()));
    for (int i = 0; i < length; ++i) positions.push_back(i);
  }
  std::vector<int> types = batch.types;
  for (int& type : types) type = std::min(type, types_.rows - 1);  // Some models do not tell a pair's texts apart.

  const Tensor embedded = ops.look_up(words_, ops.upload_table(batch.ids));
  ops.add(embedded, ops.gather_rows(positions_, ops.upload_table(positions)));
  ops.add(embedded, ops.gather_rows(types_, ops.upload_table(types)));
  Tensor x = ops.normalize(embedded, embedding_norm_);
  for (const Block& block : blocks_) {
    const ScratchScope scratch(ops);
    const auto [q, k, v] = ops.linear(x, block.qkv).split_columns<3>();
    Tensor mixed = ops.attention(q, k, v, batch.lengths, attention_);
    Tensor sum = x;
    if (wanted == WantedTokens::first_of_each_text && &block == &blocks_.back()) {
      // After the last attention, no token affects another.
      const Table<const int> firsts = ops.upload_table(first_rows);
      mixed = ops.gather_rows(mixed, firsts);
      sum = ops.gather_rows(x, firsts);
      x = x.slice_rows(0, sum.rows);
    }
    ops.add_linear(sum, mixed, block.attention_out);
    const Tensor attended = ops.normalize(sum, block.attention_norm);
    ops.add_linear(attended, ops.linear(attended, block.up, {.activation = activation_}), block.down);
    ops.normalize(attended, block.mlp_norm, x);
  }
  return x;
}

Tensor Bert::classify(Ops& ops, Tensor firsts) const {
  return ops.linear(ops.linear(firsts, classifier_->pooler, {.activation = Activation::tanh}), classifier_->out);
}

}  // namespace myna
