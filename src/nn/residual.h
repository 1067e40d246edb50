#pragma once

#include "ops/ops.h"

namespace myna {

// How a sublayer ends: x += out(hidden), through the norm if that has a scale.
inline void add_to_residual(Ops& ops, Tensor x, Tensor hidden, const Linear& out, const Norm& post_norm) {
  if (post_norm.scale.empty()) {
    ops.add_linear(x, hidden, out);
  } else {
    ops.add(x, ops.normalize(ops.linear(hidden, out), post_norm));
  }
}

}  // namespace myna
