#include "llm/embedding/text_encoder.h"

#include <algorithm>
#include <utility>

#include "core/error.h"
#include "formats/excerpt.h"
#include "llm/embedding/bert.h"
#include "llm/embedding/causal_encoder.h"
#include "llm/embedding/modern_bert.h"
#include "llm/embedding/recipe.h"
#include "llm/models/network_builder.h"

namespace myna {
namespace {

UncachedForm encoder_attention(const Ops& ops, const ModelSettings& settings, int width, Precision precision) {
  const int heads = settings.count(keys::kHeads);
  require(width % heads == 0, "{}: a width of {} does not divide into {} heads", settings.file(), width, heads);
  require_head_size(settings.file(), width / heads);
  // A GPU's tensor cores want F16, but a CPU is fastest on the floats as they are.
  const bool rounds_keys = ops.device().prefers_f16 && precision != Precision::f32;
  return {.head_size = width / heads, .type = rounds_keys ? CacheType::f16 : CacheType::f32};
}

}  // namespace

std::vector<int> TokenBatch::positions() const {
  std::vector<int> all;
  all.reserve(ids.size());
  for (const int length : lengths) {
    for (int i = 0; i < length; ++i) all.push_back(i);
  }
  return all;
}

std::vector<RowRange> TokenBatch::ranges() const {
  std::vector<RowRange> all;
  all.reserve(lengths.size());
  for (int first = 0; const int length : lengths) all.push_back({std::exchange(first, first + length), length});
  return all;
}

std::vector<int> TokenBatch::first_rows() const {
  std::vector<int> rows(lengths.size());
  std::ranges::transform(ranges(), rows.begin(), &RowRange::first_row);
  return rows;
}

std::vector<int> TokenBatch::last_rows() const {
  std::vector<int> rows(lengths.size());
  std::ranges::transform(ranges(), rows.begin(), [](RowRange text) { return text.first_row + text.rows - 1; });
  return rows;
}

Tensor wanted_rows(Ops& ops, Tensor hidden, const TokenBatch& batch, WantedTokens wanted) {
  if (wanted == WantedTokens::all) return hidden;
  const bool wants_first = wanted == WantedTokens::first_of_each_text;
  return ops.gather_rows(hidden, ops.upload_table(wants_first ? batch.first_rows() : batch.last_rows()));
}

bool is_bidirectional(const Checkpoint& checkpoint) { return Bert::runs(checkpoint) || ModernBert::runs(checkpoint); }

std::optional<ModelRole> encoder_role(const Checkpoint& checkpoint) {
  if (!is_bidirectional(checkpoint)) {
    if (CausalEncoder::is_reranker(checkpoint)) return ModelRole::reranking;
    return EmbeddingRecipe::names_pooling(checkpoint) ? std::optional(ModelRole::embedding) : std::nullopt;
  }
  const Weights::Rename rename = encoder_tensor_names(checkpoint, ModelRole::embedding);
  const auto classifies = [&](const auto& tensor) { return rename(tensor.first) == "cls.output.weight"; };
  return std::ranges::any_of(checkpoint.file.tensors, classifies) ? ModelRole::reranking : ModelRole::embedding;
}

Weights::Rename encoder_tensor_names(const Checkpoint& checkpoint, ModelRole role) {
  if (Bert::runs(checkpoint)) return Bert::gguf_name;
  if (ModernBert::runs(checkpoint)) return ModernBert::gguf_name;
  require(CausalEncoder::runs(checkpoint, role),
          "{} has the architecture {}, expected bert, roberta, xlm-roberta, mpnet, modernbert or {}",
          checkpoint.file.name, excerpt(checkpoint.architecture),
          role == ModelRole::reranking ? "qwen3 for reranking" : "a Qwen, Llama or Mistral whose files name a pooling");
  return CausalEncoder::tensor_names(checkpoint);
}

std::unique_ptr<TextEncoder> load_text_encoder(Ops& ops, const Checkpoint& checkpoint, Precision precision,
                                               ModelRole role) {
  const Weights::Rename rename = encoder_tensor_names(checkpoint, role);
  if (!is_bidirectional(checkpoint)) return std::make_unique<CausalEncoder>(ops, checkpoint, precision, role);
  const Weights weights(ops, checkpoint.file, precision, rename);
  const int width = checkpoint.settings.count(keys::kWidth, {}, ModelSizes::kMaxWidth);
  const UncachedForm attention = encoder_attention(ops, checkpoint.settings, width, precision);
  std::unique_ptr<TextEncoder> encoder;
  if (Bert::runs(checkpoint)) {
    encoder = std::make_unique<Bert>(checkpoint, weights, attention);
  } else {
    encoder = std::make_unique<ModernBert>(ops, checkpoint.settings, weights, attention);
  }
  weights.require_all_used();
  return encoder;
}

}  // namespace myna
