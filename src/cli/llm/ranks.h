#pragma once

#include <functional>

#include "cli/loading.h"

namespace myna::cli {

// Runs a command that uses the language model of `spec`, and returns its status. Under mpirun only rank 0 does so,
// with a ring to load the model on, while the other ranks hold their layers. Otherwise the ring is null.
int run_on_ranks(const ModelSpec& spec, const std::function<int(Ring* ring)>& command);

}  // namespace myna::cli
