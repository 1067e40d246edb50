#pragma once

#include <functional>

#include "cli/llm/language_engine.h"

namespace myna::cli {

// Runs a command that uses the language model of `settings`, and returns its status. Under mpirun only rank 0 does so,
// with a ring to load the model on, while the other ranks hold their layers. Otherwise the ring is null.
int run_on_ranks(const LanguageSettings& settings, const std::function<int(Ring* ring)>& command);

}  // namespace myna::cli
