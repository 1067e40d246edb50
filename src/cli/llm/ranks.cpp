#include "cli/llm/ranks.h"

#include <cstdlib>
#include <thread>

#include "cli/commands.h"
#include "cli/terminal.h"
#include "core/environment.h"
#include "core/shared_library.h"
#include "core/thread_pool.h"
#include "llm/mpi/module.h"

namespace myna::cli {
namespace {

// As Open MPI's launcher says, or MPICH's.
int launched_ranks() {
  if (flag_variable({"MYNA_NO_SPLIT"})) return 1;
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"}) {
    if (const char* value = std::getenv(name)) return parse_value(rule::Range{1, 1 << 30}, value);
  }
  return 1;
}

void run_later_rank(const ModelSpec& spec, Ring& ring) {
  try {
    run_later_layers(spec, load_context(&ring));
  } catch (const Error& error) {
    fail("rank {}: {}", ring.rank(), error.what());
  }
}

}  // namespace

int run_on_ranks(const ModelSpec& spec, const std::function<int(Ring*)>& command) {
  const int ranks = launched_ranks();
  if (ranks == 1) return command(nullptr);
  require_usage(!spec.gpu_layers, "--gpu-layers cannot be used under mpirun");

  const MpiModule& mpi = *SharedLibrary::module("mpi").function<decltype(myna_mpi_module)>("myna_mpi_module")();
  Ring& ring = mpi.join();
  require(ring.size() == ranks, "{} ranks were started, but MPI finds {}: was Myna built with this mpirun's library?",
          ranks, ring.size());
  const bool is_bound = available_cores() == 1 && std::thread::hardware_concurrency() > 1;
  if (ring.rank() == 0 && is_bound && spec.threads == 0)
    print_warning("this rank may use only one core; see mpirun's --bind-to none");

  int status = kSuccess;
  if (ring.rank() == 0) {
    status = command(&ring);
  } else {
    run_later_rank(spec, ring);
  }
  mpi.leave();
  return status;
}

}  // namespace myna::cli
