#pragma once

#include <optional>

#include "core/thread_pool.h"

namespace myna {

struct SimulatedMachine {
  int cores;
  void (*run)(const Loop& loop);  // It takes the place of the workers.
};

// Only the simulator in bench/cores sets this, before the program proper starts.
inline constinit std::optional<SimulatedMachine> simulated_machine;

}  // namespace myna
