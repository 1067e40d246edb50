#include "llm/models/heads/draft_head.h"

namespace myna {
namespace {

Tensor through(Ops& ops, Tensor x, const Norm& norm) { return norm.scale.empty() ? x : ops.normalize(x, norm); }
Tensor through(Ops& ops, Tensor x, const Linear& layer) { return layer.weights ? ops.linear(x, layer) : x; }

}  // namespace

Tensor DraftHead::features_of(Ops& ops, Tensor states) const {
  return through(ops, through(ops, states, state_norm), state_projection);
}

Tensor DraftHead::attend(Ops& ops, const StackBatch& batch, std::span<const int> tokens, Tensor features) const {
  const Tensor x = ops.temporary(features.rows, width() + stack.carried_width);
  const ScratchScope scratch(ops);
  const Tensor embedded = ops.look_up(embedding, ops.upload_table(tokens));
  if (embedding_scale != 1) ops.scale(embedded, embedding_scale);
  ops.copy(through(ops, embedded, embedding_norm), x.slice_columns(width(), embedded.columns));
  ops.copy(through(ops, features, feature_norm), x.slice_columns(width() + embedded.columns, features.columns));
  if (features_are_residual) ops.copy(features, x.slice_columns(0, width()));
  stack(ops, batch, x);
  return x.slice_columns(0, width());
}

DraftHead::Guess DraftHead::guess(Ops& ops, Tensor attended) const {
  if (last_sublayer) last_sublayer(ops, {}, attended);
  const Tensor normalized = ops.normalize(attended, final_norm);
  return {ops.linear(normalized, output),
          through(ops, features_are_residual ? attended : normalized, feature_projection)};
}

}  // namespace myna
