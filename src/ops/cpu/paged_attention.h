#pragma once

#include <vector>

#include "ops/cpu/processor.h"

namespace myna::cpu {

// Cuts the attention ops into tasks for the kernels.
class PagedAttention {
 public:
  explicit PagedAttention(Processor& processor) : processor_(processor) {}

  void write(Tensor keys, Tensor values, const CacheLayer& cache, const PagedBatch& batch);
  void attend(Tensor queries, const CacheLayer& cache, const PagedBatch& batch, const AttentionOptions& options,
              Tensor out);
  void score(Tensor queries, const CacheLayer& cache, int head, Table<const int> pages, Tensor out);

 private:
  struct Task {
    const PagedSequence* sequence;
    int head;
    int begin, end;  // Positions to write, or queries of the head.
  };

  Processor& processor_;
  std::vector<Task> tasks_;
};

}  // namespace myna::cpu
