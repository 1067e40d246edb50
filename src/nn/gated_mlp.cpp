#include "nn/gated_mlp.h"

#include "nn/residual.h"

namespace myna {
namespace {

Tensor hidden_values(Ops& ops, Tensor x, const GatedLayers& layers) {
  return ops.linear(x, layers.gate, {.activation = layers.activation, .gate = ops.linear(x, layers.up)});
}

}  // namespace

void GatedMlp::operator()(Ops& ops, const StackContext& /*context*/, Tensor x) const {
  add_to_residual(ops, x, hidden_values(ops, ops.normalize(x, norm), layers), layers.down, post_norm);
}

void MixtureOfExperts::operator()(Ops& ops, const StackContext& /*context*/, Tensor x) const {
  const Tensor normalized = ops.normalize(x, norm);
  ops.add_experts(x, normalized, ops.linear(normalized, router), experts);
  if (!shared) return;
  const Tensor share = ops.linear(normalized, shared->share, {.activation = Activation::sigmoid});
  const Tensor hidden = hidden_values(ops, normalized, shared->layers);
  ops.add(x, ops.linear(hidden, shared->layers.down, {.gate = ops.linear(share, shared->spread)}));
}

}  // namespace myna
