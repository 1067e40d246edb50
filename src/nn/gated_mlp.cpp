#include "nn/gated_mlp.h"

#include "nn/residual.h"

namespace myna {
namespace {

// One column, with the largest value of each of x's rows.
Tensor largest_of_rows(Ops& ops, Tensor x) {
  std::vector<RowRange> ranges(x.rows);
  for (int row = 0; row < x.rows; ++row) ranges[row] = {row * x.columns, x.columns};
  return ops.pool(x.reshaped(1), ranges, Statistic::largest);
}

}  // namespace

void GatedMlp::operator()(Ops& ops, const StackContext& /*context*/, Tensor x) const {
  if (!norm.scale.empty() && post_norm.scale.empty())
    return ops.add_feed_forward(x, {norm, layers.gate, layers.activation, &layers.up}, layers.down);
  add_to_residual(ops, x, hidden(ops, x), layers.down, post_norm);
}

Tensor GatedMlp::hidden(Ops& ops, Tensor x) const {
  if (!norm.scale.empty()) return ops.project(x, {norm, layers.gate, layers.activation, &layers.up});
  return ops.linear(x, layers.gate, {.activation = layers.activation, .gate = ops.linear(x, layers.up)});
}

void MixtureOfExperts::operator()(Ops& ops, const StackContext& /*context*/, Tensor x) const {
  const Tensor input = ops.normalize(x, norm);
  const Tensor scores = ops.linear(input, router);
  const Tensor hidden =
      shared ? ops.project(x, {norm, shared->layers.gate, shared->layers.activation, &shared->layers.up}) : Tensor();
  if (shared && shared->share.weights)
    ops.multiply(hidden, ops.linear(input, shared->share, {.activation = Activation::sigmoid}));
  if (scales_input) {
    const Tensor factors = largest_of_rows(ops, scores);
    ops.activate(factors, Activation::sigmoid);
    ops.multiply(input, factors);
  }
  ops.add_experts(x, input, scores, experts);
  if (shared) ops.add_linear(x, hidden, shared->layers.down);
}

}  // namespace myna
