#pragma once

#include <cstddef>
#include <filesystem>
#include <limits>

namespace myna {

// The tightest limits on a process's cgroup and its parents. A container or a service manager sets them.
struct CgroupLimits {
  double cores = std::numeric_limits<double>::infinity();
  std::size_t free_bytes = std::numeric_limits<std::size_t>::max();  // Cached files count as free.
};

CgroupLimits read_cgroup_limits(const std::filesystem::path& root = "/sys/fs/cgroup",
                                const std::filesystem::path& membership = "/proc/self/cgroup");

}  // namespace myna
