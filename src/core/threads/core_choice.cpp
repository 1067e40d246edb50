#include "core/threads/core_choice.h"

#include <algorithm>
#include <set>

#include "core/platform/processor.h"

namespace myna {
namespace {

// The efficiency cores of Intel and AMD reach about 0.65 to 0.8 of the fastest core's clock. Intel's low-power cores
// and Arm's little ones have about half its speed or less.
constexpr double kSlowestUsefulSpeed = 0.6;

std::vector<Core> allowed_cores(std::vector<Core> cores, const std::vector<int>& allowed) {
  std::set<int> unclaimed(allowed.begin(), allowed.end());
  for (Core& core : cores) std::erase_if(core.processors, [&](int index) { return unclaimed.erase(index) == 0; });
  std::erase_if(cores, [](const Core& core) { return core.processors.empty(); });
  for (const int index : unclaimed) cores.push_back({.processors = {index}});
  return cores;
}

}  // namespace

CoreChoice::CoreChoice(const std::vector<Core>& cores, std::vector<int> allowed) : allowed_(std::move(allowed)) {
  std::vector<Core> chosen = allowed_cores(cores, allowed_);
  double fastest = 0;
  for (const Core& core : chosen) fastest = std::max(fastest, core.speed);
  std::erase_if(chosen, [&](const Core& core) { return core.speed > 0 && core.speed < kSlowestUsefulSpeed * fastest; });
  std::ranges::sort(chosen, {}, [](const Core& core) { return std::pair(core.node, core.processors.front()); });
  for (std::size_t i = 0; i < chosen.size(); ++i) {
    if (i == 0 || chosen[i].node != chosen[i - 1].node) groups_.emplace_back();
    group_of_core_.push_back(static_cast<int>(groups_.size()) - 1);
    for (const int index : chosen[i].processors) {
      groups_.back().push_back(index);
      chosen_.push_back(index);
    }
  }
}

CoreChoice CoreChoice::of_this_machine() {
  std::vector<int> allowed = processors_in_affinity_mask();
  // Two processors are both worth using whatever they are, so small machines are spared reading the topology.
  if (allowed.size() <= 2) return {{}, std::move(allowed)};
  static const std::vector<Core>& cores = *new std::vector(read_topology());  // Threads may outlive destructors.
  return {cores, std::move(allowed)};
}

const std::vector<int>& CoreChoice::processors_for(int thread, int threads) const {
  if (threads > count()) return allowed_;
  if (threads == count() && groups_.size() > 1) return groups_[group_of_core_[thread]];
  return chosen_.size() < allowed_.size() ? chosen_ : allowed_;
}

}  // namespace myna
