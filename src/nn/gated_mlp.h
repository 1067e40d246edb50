#pragma once

#include <optional>

#include "nn/decoder_stack.h"

namespace myna {

// SwiGLU and its relatives.
struct GatedMlp {
  void operator()(Ops& ops, const StackContext& context, Tensor x) const;

  Norm norm;
  GatedLayers layers;
  Norm post_norm;  // Left out if it has no scale.
};

// Many gated MLPs, of which a router picks a few for each row.
struct MixtureOfExperts {
  // An expert that sees every row.
  struct Shared {
    GatedLayers layers;
    Linear share;  // One output, before its sigmoid. Without weights, the share is 1.
  };

  void operator()(Ops& ops, const StackContext& context, Tensor x) const;

  Norm norm;
  Linear router;
  Experts experts;
  std::optional<Shared> shared;
};

}  // namespace myna
