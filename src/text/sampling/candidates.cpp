#include "text/sampling/candidates.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>
#include <limits>
#include <span>
#include <tuple>

namespace myna {
namespace {

constexpr auto kRanksBefore = [](const RankedToken& a, const RankedToken& b) {
  return std::tie(a.rank, a.token) < std::tie(b.rank, b.token);
};

double sum_weights(std::span<const RankedToken> candidates) {
  double sum = 0;
  for (const RankedToken& candidate : candidates) sum += candidate.weight;
  return sum;
}

// Fills `band` with the candidates of a range of ranks in which their weights, summed by rank, come to reach `mass`.
// Returns the weight of those before it. On a whole vocabulary, a histogram does this far sooner than halving.
double narrow_down(std::span<const RankedToken> candidates, double mass, std::vector<RankedToken>& band) {
  constexpr int kBands = 512;
  float first = std::numeric_limits<float>::infinity(), last = -first;
  for (const RankedToken& candidate : candidates) {
    first = std::min(first, candidate.rank);
    last = std::max(last, candidate.rank);
  }
  const float scale = (kBands - 1) / (last - first);
  if (candidates.size() < kBands || !std::isnormal(scale)) {
    band.assign(candidates.begin(), candidates.end());
    return 0;
  }

  const auto band_of = [&](float rank) {
    return static_cast<int>(std::min<float>(kBands - 1, (rank - first) * scale));
  };
  std::array<double, kBands> weights{};
  for (const RankedToken& candidate : candidates) weights[band_of(candidate.rank)] += candidate.weight;
  // The band that is chosen has weight, or is the first or the last, so it is never empty.
  int chosen = 0;
  double before = 0;
  while (chosen < band_of(last) && before + weights[chosen] < mass) before += weights[chosen++];
  band.clear();
  std::ranges::copy_if(candidates, std::back_inserter(band),
                       [&](const RankedToken& candidate) { return band_of(candidate.rank) == chosen; });
  return before;
}

}  // namespace

bool ranks_before(const RankedToken& a, const RankedToken& b) { return kRanksBefore(a, b); }

const RankedToken& Candidates::likeliest() const { return *std::ranges::max_element(tokens, {}, &RankedToken::logit); }

double Candidates::weigh(float temperature) {
  const float max = likeliest().logit;
  for (RankedToken& candidate : tokens) candidate.weight = std::exp((candidate.logit - max) / temperature);
  return sum_weights(tokens);
}

float Candidates::deviation() const {
  Spread spread;
  for (const RankedToken& candidate : tokens) spread.add(candidate.logit);
  return spread.deviation();
}

double Candidates::entropy_share() {
  if (tokens.size() < 2) return 0;
  const double total = weigh();
  double entropy = 0;
  for (const RankedToken& candidate : tokens) {
    const double probability = candidate.weight / total;
    if (probability > 0) entropy -= probability * std::log(probability);
  }
  return entropy / std::log(tokens.size());
}

void Candidates::sort_by_logit() {
  rank_by_logit();
  std::ranges::sort(tokens, kRanksBefore);
}

void Candidates::sort_by_token() { std::ranges::sort(tokens, {}, &RankedToken::token); }

void Candidates::keep_top(int count) {
  if (count >= std::ssize(tokens)) return;
  for (RankedToken& candidate : tokens) candidate.weight = 1;
  keep_likeliest(count);
}

void Candidates::keep_reaching(float floor, int at_least) {
  rank_by_logit();
  keep_through({.token = std::numeric_limits<int>::max(), .rank = -floor}, at_least);
}

void Candidates::keep_likeliest(double mass, int at_least) {
  rank_by_logit();
  keep_first(mass, at_least);
}

// A token's surprise is as far from the entropy as its logit is from the mean logit.
void Candidates::keep_typical(float share, int at_least) {
  const double total = weigh();
  double mean = 0;
  for (const RankedToken& candidate : tokens) mean += candidate.weight / total * candidate.logit;
  for (RankedToken& candidate : tokens) candidate.rank = static_cast<float>(std::abs(candidate.logit - mean));
  keep_first(std::nextafter(share * total, 2 * total), at_least);  // This rule must pass its mass.
}

void Candidates::exclude_top_choices(float threshold, int at_least) {
  const double weight = threshold * weigh();
  RankedToken kept = likeliest();
  for (const RankedToken& candidate : tokens) {
    if (candidate.weight >= weight && candidate.logit <= kept.logit) kept = candidate;
  }
  const auto is_excluded = [&](const RankedToken& each) { return each.weight >= weight && each.token != kept.token; };
  if (std::ssize(tokens) - std::ranges::count_if(tokens, is_excluded) >= at_least) std::erase_if(tokens, is_excluded);
}

void Candidates::apply_temperature(float temperature) {
  constexpr float kCold = 1e-9F, kLargest = 1e30F;  // They keep the logits finite, whatever rule comes next.
  if (temperature < kCold) return keep_top(1);
  for (RankedToken& each : tokens) each.logit = std::clamp(each.logit / temperature, -kLargest, kLargest);
}

const RankedToken& Candidates::draw(float temperature, double share) {
  if (temperature == 0) return likeliest();
  double remaining = share * weigh(temperature);
  for (const RankedToken& candidate : tokens) {
    remaining -= candidate.weight;
    if (remaining < 0) return candidate;
  }
  return likeliest();  // Rounding left a sliver over.
}

void Candidates::rank_by_logit() {
  for (RankedToken& candidate : tokens) candidate.rank = -candidate.logit;
}

// Keeps the fewest candidates, by rank, whose weights reach `mass`. Halving finds the last of them in linear time.
void Candidates::keep_first(double mass, int at_least) {
  mass -= narrow_down(tokens, mass, scratch_);
  std::span<RankedToken> undecided = scratch_;
  while (undecided.size() > 1) {
    const std::size_t half = undecided.size() / 2;
    std::ranges::nth_element(undecided, undecided.begin() + half, kRanksBefore);
    const double first_half = sum_weights(undecided.first(half));
    undecided = first_half >= mass ? undecided.first(half) : undecided.subspan(half);
    if (first_half < mass) mass -= first_half;
  }
  keep_through(undecided.front(), at_least);
}

void Candidates::keep_through(RankedToken last, int at_least) {
  if (at_least >= std::ssize(tokens)) return;
  if (at_least > 1) {
    scratch_ = tokens;
    std::ranges::nth_element(scratch_, scratch_.begin() + at_least - 1, kRanksBefore);
    last = std::max(last, scratch_[at_least - 1], kRanksBefore);
  }
  std::erase_if(tokens, [&](const RankedToken& candidate) { return kRanksBefore(last, candidate); });
}

}  // namespace myna
