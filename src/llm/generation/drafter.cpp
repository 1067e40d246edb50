#include "llm/generation/drafter.h"

#include <cmath>

namespace myna {

std::span<const int> Drafter::likeliest(Ops& ops, Tensor logits, int count) {
  constexpr float kLeastConfidence = 0.4F;
  queries_.clear();
  for (int row = 0; row < logits.rows; ++row) queries_.push_back({.row = row, .end = count});
  ops.download_table(ops.summarize(logits, ops.upload_table(queries_)), summaries_);
  likeliest_.clear();
  for (const LogitSummary& summary : summaries_) {
    const Candidate best = summary.top.front();
    likeliest_.push_back(std::exp(best.logit - summary.log_total) >= kLeastConfidence ? best.token : kUnsure);
  }
  return likeliest_;
}

}  // namespace myna
