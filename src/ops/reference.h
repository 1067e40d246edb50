#pragma once

#include <memory>

#include "ops/ops.h"

namespace myna {

// Each op's definition in plain scalar code, summed in double precision. It ignores precisions and cache types.
std::unique_ptr<Backend> make_reference_backend();
std::unique_ptr<Ops> make_reference_ops();

// Keeps only the shapes of matrices. Loading a model on it checks the model in little memory. Products give 0.
std::unique_ptr<Ops> make_weightless_ops();

}  // namespace myna
