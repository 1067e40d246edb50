#pragma once

#include <vector>

namespace myna {

// A physical core.
struct Core {
  std::vector<int> processors;  // The system's numbers for its logical processors, of which SMT makes several.
  int node = 0;                 // Its NUMA node.
  double speed = 0;             // In units that only compare the cores of one machine. It is 0 if unknown.
};

// Asks hwloc, which is loaded on first use. The result is empty where hwloc is not installed.
std::vector<Core> read_topology();

}  // namespace myna
