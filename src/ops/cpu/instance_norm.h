#pragma once

#include "ops/cpu/processor.h"

namespace myna::cpu {

void instance_norm(Processor& processor, Tensor x, Tensor target, float epsilon, Tensor out);

}  // namespace myna::cpu
