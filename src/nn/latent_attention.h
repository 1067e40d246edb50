#pragma once

#include <vector>

#include "nn/decoder_stack.h"

namespace myna {

// DeepSeek's multi-head latent attention (arXiv 2405.04434), in its absorbed form. Every head's key and value are
// linear maps of one latent vector. So the maps are applied to the queries and to what they find, and the cache holds a
// single head: its value is the latent, and its key is a few channels that RoPE turns and then the latent.
struct LatentAttention {
  void operator()(Ops& ops, const StackContext& context, Tensor x) const;

  Norm norm;
  Linear down;      // The cache's key, before its norm and its turn, and then the queries' own latent if they have one.
  Norm query_norm;  // Of that latent. Without a scale, the queries come from the sublayer's input.
  Linear queries;   // For each head, the channels that turn and then the others.
  Norm latent_norm;
  std::vector<Linear> to_latent;    // For each head, from the channels of its query that do not turn.
  std::vector<Linear> from_latent;  // For each head, to its value.
  Linear out;

  int rotary = 0;  // Among the stack's.
  PagedForm form;
  CacheSlot slot;
  float score_scale = 0;
};

}  // namespace myna
