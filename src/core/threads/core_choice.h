#pragma once

#include <vector>

#include "core/threads/topology.h"

namespace myna {

// Which of a machine's cores to compute on. By default each physical core gets one thread, since SMT siblings share
// their vector units. Efficiency cores count, because stealing gives them less of each loop. Cores that are far slower
// than the fastest do not, because every loop would wait for the last task that they took.
class CoreChoice {
 public:
  // `allowed` lists logical processors in rising order. One that `cores` does not mention is taken for a whole core.
  CoreChoice(const std::vector<Core>& cores, std::vector<int> allowed);

  static CoreChoice of_this_machine();

  int count() const { return static_cast<int>(group_of_core_.size()); }

  // Where one of a loop's threads may run. Within that set the system chooses, as it knows what else is running.
  // A loop that fills the chosen cores has consecutive threads on the same NUMA node, so each node keeps reading the
  // same part of the weights. A narrower loop is not held to a node, or several processes would all crowd the first.
  const std::vector<int>& processors_for(int thread, int threads) const;

  const std::vector<int>& all_processors() const { return allowed_; }

 private:
  std::vector<int> allowed_;
  std::vector<int> chosen_;               // The processors of the chosen cores.
  std::vector<std::vector<int>> groups_;  // The same, for each node.
  std::vector<int> group_of_core_;
};

}  // namespace myna
