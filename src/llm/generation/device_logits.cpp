#include "llm/generation/device_logits.h"

#include <algorithm>

namespace myna {

void DeviceLogits::load(Tensor logits, std::span<const ShortlistRequest> requests) {
  logits_ = logits;
  queries_.clear();
  first_queries_.clear();
  for (int row = 0; const ShortlistRequest& request : requests) {
    first_queries_.push_back(static_cast<int>(queries_.size()));
    LogitQuery query{.row = row++,
                     .end = logits.columns,
                     .top = std::min(request.length, int{LogitQuery::kMaxTop}),
                     .temperature = request.temperature,
                     .uniform = request.low};
    queries_.push_back(query);
    if (request.temperature == 0) continue;
    query.top = 1;
    query.uniform = request.high;
    queries_.push_back(query);
  }
  if (queries_.empty()) return;
  const ScratchScope scratch(ops_);
  ops_.download_table(ops_.summarize(logits, ops_.upload_table(queries_)), summaries_);
}

const Shortlist& DeviceLogits::shortlist(int row) {
  static const Shortlist kEmpty;
  if (queries_.empty()) return kEmpty;
  shortlist_.top.clear();
  shortlist_.drawn.reset();
  const int first = first_queries_[row];
  const LogitSummary& summary = summaries_[first];
  if (summary.is_damaged) return shortlist_;  // The sampler reports that when it reads the whole row.

  for (const auto [token, logit] : summary.top) {
    if (token >= 0) shortlist_.top.push_back({token, logit});
  }
  shortlist_.log_total = summary.log_total;
  if (summary.drawn.token >= 0 && summary.drawn.token == summaries_[first + 1].drawn.token)
    shortlist_.drawn = {summary.drawn.token, summary.drawn.logit};
  return shortlist_;
}

std::span<const float> DeviceLogits::whole_row(int row) {
  if (ops_.device().in_host_memory) return {logits_.row(row), static_cast<std::size_t>(logits_.columns)};
  ops_.download(logits_.slice_rows(row, 1), whole_row_);
  return whole_row_;
}

}  // namespace myna
