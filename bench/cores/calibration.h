#pragma once

#include "cores/schedule.h"

namespace myna::bench {

// These time the real pool, so they need an otherwise idle machine with at least two cores.
PoolCosts measure_pool_costs();
double measure_bandwidth();  // The bytes a second that all the cores together read from main memory.

}  // namespace myna::bench
