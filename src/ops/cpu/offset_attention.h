#pragma once

#include "ops/cpu/processor.h"

namespace myna::cpu {

// The arguments of Ops::offset_attention.
struct OffsetAttention {
  Tensor queries, keys, values;
  Table<const RowRange> sequences;
  const OffsetKeys& offsets;
  Tensor out;
};

void attend_with_offsets(Processor& processor, const OffsetAttention& call);

}  // namespace myna::cpu
