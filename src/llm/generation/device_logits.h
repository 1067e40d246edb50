#pragma once

#include <span>
#include <vector>

#include "ops/ops.h"
#include "text/sampling/shortlist.h"

namespace myna {

// The logits of one pass, which stay on their device. One small transfer brings a shortlist of every row, and a whole
// row is copied only if its shortlist cannot decide. A CPU's rows are read where they lie.
class DeviceLogits {
 public:
  explicit DeviceLogits(Ops& ops) : ops_(ops) {}

  // `logits` outlives the calls that follow. There is a request for each row, or else every shortlist is empty.
  void load(Tensor logits, std::span<const ShortlistRequest> requests);

  // On a GPU, each result is valid until the next call of its function. On a CPU, any number of threads may call these
  // at once if there were no requests.
  const Shortlist& shortlist(int row);
  std::span<const float> whole_row(int row);

 private:
  Ops& ops_;
  Tensor logits_;
  std::vector<LogitQuery> queries_;
  std::vector<int> first_queries_;  // Of each row.
  std::vector<LogitSummary> summaries_;
  Shortlist shortlist_;
  std::vector<float> whole_row_;
};

}  // namespace myna
