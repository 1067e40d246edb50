#pragma once

#include "ops/cpu/processor.h"

namespace myna::cpu {

// One head of Ops::relative_attention.
struct RelativeHead {
  Tensor queries, keys, values;
  const RelativePositions& positions;
  Tensor out;
};

void attend_relatively(Processor& processor, const RelativeHead& head);

}  // namespace myna::cpu
