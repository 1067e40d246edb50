#include "llm/embedding/bert.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>

#include "core/error.h"
#include "llm/models/network_builder.h"

namespace myna {
namespace {

// MPNet learns T5's bias for each head and bucket of distances. Each side has a bucket for each of the nearest eight
// distances, and eight more whose widths grow evenly on a logarithmic scale.
Buffer read_distance_bias(const Weights& weights, int heads) {
  constexpr int kExact = 8, kOneSide = 2 * kExact, kReach = 128;
  const std::vector<float> by_bucket = weights.floats("attn_rel_b.weight", {2 * kOneSide, heads});
  std::vector<float> by_distance;
  for (int head = 0; head < heads; ++head) {
    for (int distance = -kReach; distance <= kReach; ++distance) {
      // Two buckets span each doubling, so one spans a doubling of the square.
      const auto square = static_cast<unsigned>(distance * distance / (kExact * kExact));
      const int bucket = square == 0 ? std::abs(distance) : kExact + static_cast<int>(std::bit_width(square)) - 1;
      by_distance.push_back(by_bucket[(std::min(bucket, kOneSide - 1) + (distance > 0 ? kOneSide : 0)) * heads + head]);
    }
  }
  return weights.tensor_of(by_distance, 2 * kReach + 1);
}

}  // namespace

bool Bert::runs(const Checkpoint& checkpoint) {
  constexpr auto kNames = std::to_array<std::string_view>({"bert", "roberta", "xlm-roberta", "camembert", "mpnet"});
  return std::ranges::count(kNames, checkpoint.architecture) > 0;
}

std::string Bert::gguf_name(const std::string& stored) {
  static constexpr auto kFromHuggingFace = std::to_array<Replacement>({
      {"roberta.", ""},
      {"mpnet.", ""},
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
      {"attention.attn.q", "attn_q"},
      {"attention.attn.k", "attn_k"},
      {"attention.attn.v", "attn_v"},
      {"attention.attn.o", "attn_output"},
      {"attention.LayerNorm", "attn_output_norm"},
      {"encoder.relative_attention_bias", "attn_rel_b"},
      {"intermediate.dense", "ffn_up"},
      {"output.dense", "ffn_down"},
      {"output.LayerNorm", "layer_output_norm"},
      {"pooler.dense", "cls"},
      {"classifier.dense", "cls"},
      {"classifier.out_proj", "cls.output"},
      {"classifier", "cls.output"},
  });
  const bool is_for_training = stored.starts_with("cls.predictions.") || stored.starts_with("cls.seq_relationship.") ||
                               stored.starts_with("lm_head.");
  return is_for_training || stored.ends_with("position_ids") ? "" : replace_parts(stored, kFromHuggingFace);
}

float Bert::epsilon(const ModelSettings& settings) { return static_cast<float>(settings.positive(kEpsilon, 1e-12)); }

// RoBERTa counts on from the id of its padding.
int Bert::first_position(const Checkpoint& checkpoint) {
  if (checkpoint.architecture == "bert") return 0;
  return 1 + (checkpoint.settings.has({"pad_token_id"}) ? checkpoint.settings.count_or_zero({"pad_token_id"}) : 1);
}

Bert::Bert(const Checkpoint& checkpoint, const Weights& weights, const UncachedForm& attention)
    : width_(checkpoint.settings.count(keys::kWidth)),
      first_position_(first_position(checkpoint)),
      activation_(read_activation(checkpoint.settings, {"hidden_act"}, Activation::gelu_erf)),
      attention_(attention) {
  const ModelSettings& settings = checkpoint.settings;
  settings.require_default({"position_embedding_type"}, "absolute");
  settings.require_default({"is_decoder", "attention.causal"}, 0);

  const auto rows = [&](std::string_view name) { return weights.rows(name, ModelSettings::kMaxCount); };
  const float epsilon = Bert::epsilon(settings);
  words_ = weights.matrix("token_embd.weight", rows("token_embd.weight"), width_);
  positions_ = weights.tensor("position_embd.weight", rows("position_embd.weight"), width_);
  if (checkpoint.architecture == "mpnet") {
    distance_bias_ = read_distance_bias(weights, width_ / attention.head_size);
    attention_.options.distance_bias = static_cast<Tensor>(distance_bias_);
  } else {
    const bool has_one_type = rows("token_types.weight") == width_;  // GGUF may store a single row as a vector.
    types_ = weights.tensor("token_types.weight", has_one_type ? 1 : rows("token_types.weight"), width_);
  }
  embedding_norm_ = weights.layer_norm("token_embd_norm", width_, epsilon);

  const int layers = settings.count(keys::kLayers);
  const int hidden = settings.count(keys::kMlpWidth, {}, ModelSizes::kMaxWidth);
  for (int layer = 0; layer < layers; ++layer) blocks_.push_back(read_block(weights["blk"][layer], hidden, epsilon));
  read_classifier(weights.in(Precision::f32), checkpoint.file.name);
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
  const bool has_pooler = weights.has("cls.weight") && weights.rows("cls.weight", ModelSizes::kMaxWidth) == width_;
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

Tensor Bert::embed(Ops& ops, const TokenBatch& batch) const {
  const Tensor embedded = ops.look_up(words_, ops.upload_table(batch.ids));
  const Tensor positions = positions_.slice_rows(first_position_, max_tokens());
  ops.add(embedded, ops.gather_rows(positions, ops.upload_table(batch.positions())));
  if (!types_.empty()) {
    std::vector<int> types = batch.types;
    for (int& type : types) type = std::min(type, types_.rows - 1);  // Some models do not tell a pair's texts apart.
    ops.add(embedded, ops.gather_rows(types_, ops.upload_table(types)));
  }
  return ops.normalize(embedded, embedding_norm_);
}

Tensor Bert::hidden_states(Ops& ops, const TokenBatch& batch, WantedTokens wanted) const {
  Tensor x = embed(ops, batch);
  for (const Block& block : blocks_) {
    const ScratchScope scratch(ops);
    const auto [q, k, v] = ops.linear(x, block.qkv).split_columns<3>();
    Tensor mixed = ops.attention(q, k, v, batch.lengths, attention_);
    Tensor sum = x;
    if (&block == &blocks_.back()) {
      // After the last attention, no token affects another.
      mixed = wanted_rows(ops, mixed, batch, wanted);
      sum = wanted_rows(ops, x, batch, wanted);
      x = x.slice_rows(0, sum.rows);
    }
    ops.add_linear(sum, mixed, block.attention_out);
    const Tensor attended = ops.normalize(sum, block.attention_norm);
    ops.add_linear(attended, ops.linear(attended, block.up, {.activation = activation_}), block.down);
    ops.normalize(attended, block.mlp_norm, x);
  }
  return x;
}

Tensor Bert::scores(Ops& ops, const TokenBatch& batch) const {
  const auto& [pooler, out] = classifier_.value();
  const Tensor firsts = hidden_states(ops, batch, WantedTokens::first_of_each_text);
  return ops.linear(ops.linear(firsts, pooler, {.activation = Activation::tanh}), out);
}

}  // namespace myna
