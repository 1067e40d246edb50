#include "core/platform/cgroup.h"

#include <algorithm>
#include <fstream>
#include <string>
#include <string_view>

#include "core/platform/named_number.h"

namespace myna {
namespace {

namespace fs = std::filesystem;

// Without a limit the file holds "max", which does not parse as a number.
void apply_memory_limit(CgroupLimits& limits, const fs::path& file, std::string_view used_field) {
  std::size_t limit = 0;
  if (!(std::ifstream(file) >> limit)) return;
  const std::size_t used = read_named_number(file.parent_path() / "memory.stat", used_field).value_or(0);
  limits.free_bytes = std::min(limits.free_bytes, limit - std::min(limit, used));
}

void apply_version_2(CgroupLimits& limits, const fs::path& group) {
  double quota = 0;
  double period = 0;
  if (std::ifstream(group / "cpu.max") >> quota >> period) limits.cores = std::min(limits.cores, quota / period);
  apply_memory_limit(limits, group / "memory.max", "anon");
}

// Reads the limits at the root of each controller, which is where a container sees its own.
void apply_version_1(CgroupLimits& limits, const fs::path& root) {
  double quota = 0;
  double period = 0;
  if (std::ifstream(root / "cpu/cpu.cfs_quota_us") >> quota &&
      std::ifstream(root / "cpu/cpu.cfs_period_us") >> period && quota > 0) {
    limits.cores = quota / period;
  }
  apply_memory_limit(limits, root / "memory/memory.limit_in_bytes", "total_rss");
}

}  // namespace

CgroupLimits read_cgroup_limits(const fs::path& root, const fs::path& membership) {
  CgroupLimits limits;
  apply_version_1(limits, root);
  std::ifstream groups(membership);
  for (std::string line; std::getline(groups, line);) {
    if (!line.starts_with("0::/")) continue;
    for (fs::path group = line.substr(4);; group = group.parent_path()) {
      apply_version_2(limits, root / group);
      if (!group.has_relative_path()) break;
    }
  }
  return limits;
}

}  // namespace myna
