#include "llm/generation/draft_pacer.h"

#include <algorithm>
#include <iterator>
#include <utility>

namespace myna {
namespace {

constexpr double kLeastEvidence = 4;    // In checked guesses. It is also the weight of what was expected at first.
constexpr double kEvidenceKept = 0.98;  // From one pass to the next.

constexpr double kAssumedRowCost = 0.1;
constexpr double kLeastGain = 1.08;  // A smaller one is within the noise of the estimates.

constexpr double kProbesShare = 0.005;  // Of the time.
constexpr int kLeastProbeInterval = 16;

double expected_tokens(double acceptance, int length) {
  double tokens = 1;
  for (int i = 0; i < length; ++i) tokens = 1 + acceptance * tokens;
  return tokens;
}

}  // namespace

Acceptance::Acceptance(double expected) : right_(expected * kLeastEvidence), checked_(kLeastEvidence) {}

void Acceptance::count_pass(int right, int wrong) {
  const double kept = std::max(kEvidenceKept, kLeastEvidence / checked_);
  right_ = right_ * kept + right;
  checked_ = checked_ * kept + right + wrong;
}

void DraftPacer::Estimate::add(double sample) {
  constexpr std::size_t kKept = 7;
  if (samples_.size() == kKept) samples_.erase(samples_.begin());
  samples_.push_back(sample);
  std::vector<double> sorted = samples_;
  std::ranges::sort(sorted);
  value_ = sorted[(sorted.size() - 1) / 2];
}

void DraftPacer::begin(int writers) {
  writers_ = writers;
  costs_ = &all_costs_[writers];
  allowance_ = std::min(allowance_ + kProbesShare, 0.0);
  ++passes_since_probe_;
  ++costs_->passes_since_plain;
  if (std::exchange(has_probed_, false)) passes_since_probe_ = 0;
}

// A number of rows that has not been timed costs as much a row as the nearest smaller one that has.
double DraftPacer::pass_cost(int extra_rows) const {
  if (const auto larger = costs_->passes.upper_bound(extra_rows); larger != costs_->passes.begin()) {
    const auto& [rows, estimate] = *std::prev(larger);
    return 1 + std::max(0.0, estimate.value() - 1) * extra_rows / rows;
  }
  return 1 + extra_rows * writers_ * kAssumedRowCost / (1 + (writers_ - 1) * kAssumedRowCost);
}

// Rows that are read again count against the draft that puts them at risk, and not against the pass that has them.
double DraftPacer::cost(const Prospect& prospect, int length) const {
  const int owed = std::max(0, prospect.rows_at_risk - 1);
  double sum = 1 + std::max(0.0, pass_cost(owed + length) - pass_cost(owed));
  if (prospect.takes_time) sum += length * costs_->guess.value();
  double wrong_here = 1 - prospect.acceptance;
  for (int right = 0; right < length && prospect.rows_at_risk > 0; ++right, wrong_here *= prospect.acceptance)
    sum += wrong_here * (pass_cost(prospect.rows_at_risk + right) - 1);
  return sum;
}

DraftPacer::Choice DraftPacer::best(const Prospect& prospect) const {
  Choice choice;
  for (int length = 1; length <= prospect.most; ++length) {
    const double speed = expected_tokens(prospect.acceptance, length) / cost(prospect, length);
    if (speed > std::max(choice.speed, kLeastGain)) choice = {length, speed};
  }
  return choice;
}

// A probe is a plain pass, against which costs are measured, and then a draft with one more guess than is best.
DraftPacer::Choice DraftPacer::choose(const Prospect& prospect) {
  if (prospect.most <= 0) return {};
  const Choice usual = best(prospect);
  const bool is_due = has_probed_ || (allowance_ >= 0 && passes_since_probe_ >= kLeastProbeInterval);
  if (is_timed_ && (is_due || costs_->wants_plain_pass) && !has_fresh_plain()) {
    costs_->wants_plain_pass = true;
    return {};
  }
  if (!is_due) return usual;
  const int length = std::min(usual.length + 1, prospect.most);
  const double tokens = expected_tokens(prospect.acceptance, length), time = cost(prospect, length);
  allowance_ -= (std::max(0.0, time - tokens / usual.speed) + 1 - 1 / usual.speed) / writers_;
  has_probed_ = true;
  return {length, tokens / time, true};
}

bool DraftPacer::has_fresh_plain() const { return costs_->plain_seconds > 0 && costs_->passes_since_plain <= 2; }

void DraftPacer::record_pass(int extra_rows, double seconds) {
  if (!is_timed_ || seconds <= 0) return;
  Costs& costs = *costs_;
  if (extra_rows == 0) {
    const bool was_interrupted = has_fresh_plain() && seconds > 1.5 * costs.plain_seconds;
    costs.plain_seconds = was_interrupted ? 1.5 * costs.plain_seconds : seconds;
    costs.passes_since_plain = 0;
    costs.wants_plain_pass = false;
    return;
  }
  const int rows = (extra_rows + writers_ / 2) / writers_;
  if (rows == 0) return;
  Estimate& estimate = costs.passes.try_emplace(rows, pass_cost(rows)).first->second;
  if (has_fresh_plain()) estimate.add(seconds / costs.plain_seconds);
  costs.wants_plain_pass |= !estimate.is_settled();
}

void DraftPacer::record_guesses(int guesses, double seconds) {
  if (guesses > 0 && has_fresh_plain()) costs_->guess.add(seconds * writers_ / guesses / costs_->plain_seconds);
}

void DraftPacer::record_probe_work(double seconds) {
  if (costs_->plain_seconds > 0) allowance_ -= seconds / costs_->plain_seconds;
}

}  // namespace myna
