#pragma once

#include <optional>

#include "nn/decoder_stack.h"

namespace myna {

// SwiGLU and its relatives. A norm without a scale is left out.
struct GatedMlp {
  void operator()(Ops& ops, const StackContext& context, Tensor x) const;
  Tensor hidden(Ops& ops, Tensor x) const;  // The input of the `down` layer.

  Norm norm;
  GatedLayers layers;
  Norm post_norm;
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
  bool scales_input = false;  // Of the one active expert, by the sigmoid of its score, as in Llama 4.
};

}  // namespace myna
