#pragma once

#include "ops/vulkan/driver/queue.h"

namespace myna::vulkan {

struct AttentionCall {
  Tensor queries;
  const CacheLayer& cache;
  const PagedBatch& batch;
  const AttentionOptions& options;
  Tensor out;
};

class Attention {
 public:
  explicit Attention(Queue& queue) : queue_(queue) {}

  void attend(const AttentionCall& call);

  // The keys and the values follow the queries in their rows.
  void rotate_write_and_attend(const AttentionCall& call, const HeadRotation& rotation);

 private:
  void attend_in_floats(const AttentionCall& call, const HeadRotation* step);
  bool attend_by_tiles(const AttentionCall& call);
  Address arrivals(int count);

  Queue& queue_;
  Memory arrivals_;  // A counter for each workgroup that is split. They are zero between dispatches.
  int arrival_count_ = 0;
};

void relative_attention(Queue& queue, Tensor queries, Tensor keys, Tensor values, const RelativePositions& positions,
                        Tensor out);
void offset_attention(Queue& queue, Tensor queries, Tensor keys, Tensor values, Table<const RowRange> sequences,
                      const OffsetKeys& offsets, Tensor out);

}  // namespace myna::vulkan
