#pragma once

#include <memory>

#include "ops/ops.h"

namespace myna {

// Each op's definition in plain scalar code, summed in double precision. It ignores precisions and cache types.
std::unique_ptr<Ops> make_reference_ops();

}  // namespace myna
