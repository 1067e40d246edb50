#pragma once

#include "nn/decoder_stack.h"

namespace myna {

// Causal attention over a stack's cache. A norm without a scale, or a layer without weights, is left out.
struct SelfAttention {
  static constexpr int kNoRotary = -1;

  void operator()(Ops& ops, const StackContext& context, Tensor x) const;

  Norm norm;
  Linear qkv;                 // All queries, all keys and all values.
  Norm query_norm, key_norm;  // Of each head.
  Linear gate;                // Its sigmoid scales what the heads find.
  Linear out;
  Norm post_norm;

  int rotary = kNoRotary;  // Among the stack's.
  PagedForm form;
  CacheSlot slot;
  float score_scale = 0;  // As in AttentionOptions.
};

// Moves scale from the key norm's outlying channels to the query norm's, so that a cache in integers rounds every
// channel about equally. The factors are powers of two, and the same within each of RoPE's `pairs`, so no score
// changes.
void balance_head_norms(Ops& ops, Norm& query, Norm& key, int pairs);

}  // namespace myna
