#pragma once

#include <vector>

#include "ops/cpu/processor.h"

namespace myna::cpu {

// Attention to a paged cache. With `keys`, the rows are also rotated and written to the cache first.
struct AttentionCall {
  Tensor queries, keys, values;
  HeadRotation rotation;
  CacheLayer cache;
  PagedBatch batch;
  AttentionOptions options;
  Tensor out;

  // The query heads that share a key head count as more rows.
  int sharing() const { return queries.columns / cache.shape.width(); }
};

// Normalises one head if there is a norm, and then turns it by the row's angles if there are any.
void rotate_head(const Processor& processor, float* head, const Norm* norm, Tensor angles, int row);

// Cuts the attention ops into tasks for the kernels.
class PagedAttention {
 public:
  explicit PagedAttention(Processor& processor) : processor_(processor) {}

  void write(const AttentionCall& call);  // It has no queries.
  void read(const CacheLayer& cache, Table<const int> pages, Tensor keys, Tensor values) const;
  void attend(const AttentionCall& call);
  void score(Tensor queries, const CacheLayer& cache, int head, Table<const int> pages, Tensor out) const;

 private:
  struct Range {
    int size() const { return end - begin; }

    int begin = 0, end = 0;
  };

  // Positions of one sequence that lie in one page.
  struct Writing {
    const PagedSequence* sequence;
    Range positions;
  };

  // Some queries of one head of one sequence. Several tasks may share its blocks of keys.
  struct Group {
    const PagedSequence* sequence;
    int head;
    Range queries;
    Range blocks;
    int parts = 1;
    int unfinished_parts = 1;
    std::size_t results = 0;  // Where its BlockResults start, in floats.
  };

  struct Task {
    int group;
    Range blocks;
  };

  void write_pages(const AttentionCall& call, bool of_short_sequences);
  void write_head(const AttentionCall& call, const PagedSequence& sequence, int head, Range positions) const;
  void make_groups(const AttentionCall& call);
  std::int64_t make_tasks(const AttentionCall& call);
  void run(const AttentionCall& call, const Task& task, int thread);

  Processor& processor_;
  std::vector<Writing> writings_;
  std::vector<Group> groups_;
  std::vector<Task> tasks_;
};

}  // namespace myna::cpu
