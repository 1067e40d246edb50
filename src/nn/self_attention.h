#pragma once

#include "nn/decoder_stack.h"

namespace myna {

// Sharpens attention late in a long text, as Llama 4 and Ministral 3 do. The queries at position p are multiplied by
// 1 + rate log(1 + floor((p + offset) / period)).
struct QueryGrowth {
  void apply(Ops& ops, std::span<const int> positions, Tensor queries) const;

  float rate = 0;
  int period = 1;
  int offset = 0;
};

// Causal attention over a stack's cache. A norm without a scale, or a layer without weights, is left out.
struct SelfAttention {
  static constexpr int kNoRotary = -1;

  void operator()(Ops& ops, const StackContext& context, Tensor x) const;
  Tensor attend(Ops& ops, const StackContext& context, Tensor x) const;  // Gives the input of the `out` layer.

  Norm norm;
  Linear qkv;                             // All queries, all keys and all values.
  Norm query_norm, key_norm, value_norm;  // Of each head.
  Linear gate;                            // Its sigmoid scales what the heads find.
  Linear out;
  Norm post_norm;

  int rotary = kNoRotary;  // Among the stack's.
  PagedForm form;
  CacheSlot slot;
  bool borrows_keys = false;  // The slot is an earlier layer's, and `qkv` gives only queries.
  QueryGrowth growth;         // Not together with a query norm, which would undo it.

  // As in AttentionOptions.
  float score_scale = 0;
  float soft_cap = 0;
  Buffer sinks;
};

// Moves scale from the key norm's outlying channels to the query norm's, so that a cache in integers rounds every
// channel about equally. The factors are powers of two, and the same within each of RoPE's `pairs`, so no score
// changes.
void balance_head_norms(Ops& ops, Norm& query, Norm& key, int pairs);

}  // namespace myna
