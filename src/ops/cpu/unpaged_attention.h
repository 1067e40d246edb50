#pragma once

#include <span>

#include "ops/cpu/processor.h"

// Unmasked attention in floats, straight from the rows of the keys and values. Over a sentence, writing pages would
// take longer than attending does.
namespace myna::cpu {

// Each tensor is [rows, heads * head size], and attention stays within each of the sequences that `lengths` gives.
struct UnpagedAttention {
  Tensor queries, keys, values;
  std::span<const int> lengths;
  int head_size;
  float scale;
  Tensor out;
};

void attend_unpaged(Processor& processor, const UnpagedAttention& call);

// Up to kMaxQueries queries of one head, with all the keys and values of their sequence.
struct UnpagedHead {
  static constexpr int kMaxQueries = 64;

  static std::size_t scratch_floats(std::size_t keys, int size) { return keys * (kMaxQueries + size); }

  Tensor queries, keys, values;
  float scale;
  Tensor out;
  float* scratch;
};

using UnpagedHeadKernel = void (*)(const UnpagedHead& head);
UnpagedHeadKernel unpaged_head_kernel(const Target& target);

}  // namespace myna::cpu
