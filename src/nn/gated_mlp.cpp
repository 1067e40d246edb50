#include "nn/gated_mlp.h"

#include "nn/residual.h"

namespace myna {

void GatedMlp::operator()(Ops& ops, const StackContext& /*context*/, Tensor x) const {
  const Projection projection{norm, layers.gate, layers.activation, &layers.up};
  if (post_norm.scale.empty()) return ops.add_feed_forward(x, projection, layers.down);
  add_to_residual(ops, x, ops.project(x, projection), layers.down, post_norm);
}

void MixtureOfExperts::operator()(Ops& ops, const StackContext& /*context*/, Tensor x) const {
  const Tensor normalized = ops.normalize(x, norm);
  const Tensor hidden =
      shared ? ops.project(x, {norm, shared->layers.gate, shared->layers.activation, &shared->layers.up}) : Tensor();
  ops.add_experts(x, normalized, ops.linear(normalized, router), experts);
  if (!shared) return;
  if (shared->share.weights)
    ops.multiply(hidden, ops.linear(normalized, shared->share, {.activation = Activation::sigmoid}));
  ops.add_linear(x, hidden, shared->layers.down);
}

}  // namespace myna
