#pragma once

#include <span>

#include "ops/cpu/processor.h"

// Attention in floats that looks both ways, straight from the rows of the keys and values. Over a sentence, writing
// pages would take longer than attending does.
namespace myna::cpu {

// Each tensor is [rows, heads * head size], and attention stays within each of the sequences that `lengths` gives.
struct UnpagedAttention {
  Tensor queries, keys, values;
  std::span<const int> lengths;
  int head_size;
  AttentionOptions options;
  Tensor out;
};

inline bool suits_unpaged(const UncachedForm& form) {
  const AttentionOptions& options = form.options;
  return form.type == CacheType::f32 && options.mask == Mask::none && options.soft_cap <= 0 && options.sinks.empty();
}

void attend_unpaged(Processor& processor, const UnpagedAttention& call);

// Up to kMaxQueries queries of one head, with the keys and values that any of them sees.
struct UnpagedHead {
  static constexpr int kMaxQueries = 64;

  static std::size_t scratch_floats(std::size_t keys, int size) { return keys * (kMaxQueries + size); }

  Tensor queries, keys, values;
  float scale;
  Tensor out;
  float* scratch;
  // Optional, in base 2. Entry keys - 1 - k + q is added to the score of query q for key k. It covers kMaxQueries.
  const float* bias = nullptr;
};

using UnpagedHeadKernel = void (*)(const UnpagedHead& head);
UnpagedHeadKernel unpaged_head_kernel(const Target& target);

}  // namespace myna::cpu
