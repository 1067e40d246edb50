#pragma once

#include "ops/ops.h"

namespace myna {

// The second half of a transformer block.
struct FeedForward {
  // Updates x in place.
  void operator()(Ops& ops, Tensor x) const {
    const ScratchScope scratch(ops);
    ops.add_linear(x, ops.project(x, {norm, up, activation}), down);
  }

  Norm norm;
  Linear up, down;
  Activation activation = Activation::gelu_erf;
};

}  // namespace myna
