#pragma once

#include "core/thread_pool.h"

namespace myna {

// Runs a loop with the help of the process's workers. They are started as loops need them, and they sleep when idle.
// They last as long as the process, and the child of a fork starts its own.
void run_on_workers(const Loop& loop);

}  // namespace myna
