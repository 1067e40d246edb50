#pragma once

#include "core/thread_pool.h"

namespace myna {

// Runs a loop with the help of the process's workers. They are started as loops need them, and they sleep when idle.
// They last as long as the process, and the child of a fork starts its own.
void run_on_workers(const Loop& loop);

// While this exists, loops that would fill all the cores leave one to the thread that holds it. Otherwise the system
// would pause a worker in the middle of a task to run that thread, and the whole loop would wait.
class ReservedCore {
 public:
  ReservedCore();
  ReservedCore(const ReservedCore&) = delete;
  ReservedCore& operator=(const ReservedCore&) = delete;
  ~ReservedCore();
};

}  // namespace myna
