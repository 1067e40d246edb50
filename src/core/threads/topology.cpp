#include "core/threads/topology.h"

#ifdef MYNA_HWLOC
#include <hwloc.h>

#include <cstdlib>
#include <memory>
#include <span>
#include <string_view>

#include "core/platform/libraries.h"
#include "core/shared_library.h"

namespace myna {
namespace {

class Hwloc {
 public:
  std::vector<Core> read_cores() const {
    hwloc_topology_t topology = nullptr;
    if (hwloc_topology_init(&topology) != 0) return {};
    const std::unique_ptr<hwloc_topology, decltype(hwloc_topology_destroy)> owner(topology, hwloc_topology_destroy);
    // Reading the caches, and visiting each processor to ask it for its identity, would take most of the time.
    hwloc_topology_set_cache_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_NONE);
    hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    if (hwloc_topology_load(topology) != 0) return {};

    std::vector<Core> cores;
    const int depth = hwloc_get_type_depth(topology, HWLOC_OBJ_CORE);
    for (hwloc_obj_t core = hwloc_get_obj_by_depth(topology, depth, 0); core != nullptr; core = core->next_cousin) {
      cores.push_back({members(core->cpuset), hwloc_bitmap_next(core->nodeset, -1), speed(topology, core->cpuset)});
    }
    return cores;
  }

 private:
  static constexpr int kLibraryVersion = 15;  // That of every hwloc 2.

  std::vector<int> members(hwloc_const_bitmap_t set) const {
    std::vector<int> indices;
    for (int i = hwloc_bitmap_next(set, -1); i >= 0; i = hwloc_bitmap_next(set, i)) indices.push_back(i);
    return indices;
  }

  // The kernel's measure of a core's capacity allows for its design. Where it has none, the highest clock must do.
  double speed(hwloc_topology_t topology, hwloc_const_bitmap_t processors) const {
    const int kind = hwloc_cpukinds_get_by_cpuset(topology, processors, 0);
    unsigned count = 0;
    hwloc_info_s* facts = nullptr;
    if (kind < 0 || hwloc_cpukinds_get_info(topology, kind, nullptr, nullptr, &count, &facts, 0) != 0) return 0;
    for (const std::string_view name : {"LinuxCapacity", "FrequencyMaxMHz"}) {
      for (const hwloc_info_s& fact : std::span(facts, count)) {
        if (fact.name == name) return std::strtod(fact.value, nullptr);
      }
    }
    return 0;
  }

  SharedLibrary library_{library_file_name("hwloc", kLibraryVersion)};
  MYNA_IMPORT(library_, hwloc_topology_init);
  MYNA_IMPORT(library_, hwloc_topology_destroy);
  MYNA_IMPORT(library_, hwloc_topology_set_cache_types_filter);
  MYNA_IMPORT(library_, hwloc_topology_set_components);
  MYNA_IMPORT(library_, hwloc_topology_load);
  MYNA_IMPORT(library_, hwloc_get_type_depth);
  MYNA_IMPORT(library_, hwloc_get_obj_by_depth);
  MYNA_IMPORT(library_, hwloc_bitmap_next);
  MYNA_IMPORT(library_, hwloc_cpukinds_get_by_cpuset);
  MYNA_IMPORT(library_, hwloc_cpukinds_get_info);
};

}  // namespace

std::vector<Core> read_topology() {
  try {
    return Hwloc().read_cores();
  } catch (const std::runtime_error&) {
    return {};
  }
}

}  // namespace myna

#else

std::vector<myna::Core> myna::read_topology() { return {}; }

#endif
