#pragma once

#include "llm/split/ring.h"

namespace myna {

// What libmyna-mpi.so offers. It is loaded at run time, so that the program needs no MPI to start.
struct MpiModule {
  Ring& (*join)();  // All ranks of the job. Once a process.

  // Waits for the other ranks. A process that ends without it, as after an error, makes the launcher end the job.
  void (*leave)();
};

}  // namespace myna

extern "C" [[gnu::visibility("default")]] const myna::MpiModule* myna_mpi_module();
