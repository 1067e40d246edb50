#include "llm/generation/fair_shares.h"

#include <algorithm>
#include <functional>
#include <map>
#include <numeric>
#include <utility>

namespace myna {
namespace {

// With fewer rows than the least, streaming the weights would take much of a step.
constexpr int kLeastRows = 48;
constexpr int kRowsMultiple = 48;

// For each text, how many of its request's texts come before it.
template <class Texts, class RequestOf>
std::vector<int> places_in_requests(const Texts& texts, RequestOf request_of) {
  std::map<const void*, int> counts;
  std::vector<int> places;
  places.reserve(texts.size());
  for (const auto& text : texts) {
    const void* request = std::invoke(request_of, text);
    places.push_back(request == nullptr ? 0 : counts[request]++);
  }
  return places;
}

std::vector<int> indices_by(std::size_t count, const auto& key) {
  std::vector<int> indices(count);
  std::iota(indices.begin(), indices.end(), 0);
  std::ranges::sort(indices, {}, [&](int index) { return std::pair(key(index), index); });
  return indices;
}

}  // namespace

std::vector<int> in_turns(std::span<const void* const> requests) {
  const std::vector<int> places = places_in_requests(requests, std::identity());
  return indices_by(requests.size(), [&](int text) { return places[text]; });
}

std::vector<int> share_rows(std::span<const PromptClaim> claims, int rows) {
  std::vector<int> shares(claims.size());
  const auto give = [&](int claim, int most) {
    const int given = std::min(most, claims[claim].unread - shares[claim]);
    shares[claim] += given;
    rows -= given;
  };
  if (!claims.empty()) give(0, rows / 4);
  const std::vector<int> places = places_in_requests(claims, &PromptClaim::request);
  const auto urgency = [&](int claim) { return std::pair(places[claim], claims[claim].rows_to_result); };
  for (const int claim : indices_by(claims.size(), urgency)) give(claim, rows);
  return shares;
}

StepPacer::StepPacer(Seconds step_time, int most_rows)
    : step_time_(step_time),
      most_rows_(most_rows),
      rows_(step_time > Seconds::zero() ? std::min(2 * kLeastRows, most_rows) : most_rows) {}

void StepPacer::record(Seconds time, int prompt_rows, bool had_long_prompt) {
  if (step_time_ == Seconds::zero()) return;
  rest_ = had_long_prompt ? time / 3 : rest_ - time;
  // A step that was short for lack of rows says little about what they cost.
  if (prompt_rows < rows_ / 2) return;
  const double fitting = std::min(prompt_rows * (step_time_ / time), 2.0 * rows_);
  rows_ = std::min(std::max(static_cast<int>(fitting) / kRowsMultiple * kRowsMultiple, kLeastRows), most_rows_);
}

}  // namespace myna
