#include "text/sampling/sampler.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>
#include <tuple>
#include <vector>

#include "core/error.h"
#include "text/sampling/logit_row.h"
#include "text/sampling/penalties.h"

namespace myna {
namespace {

// What a random number is for. Each has its own, so that one rule does not shift another's.
enum class Draw : std::uint8_t { token, xtc };

// SplitMix64's output function.
std::uint64_t scramble(std::uint64_t bits) {
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
  return bits ^ (bits >> 31);
}

std::uint64_t random_seed() {
  std::random_device device;
  return std::uniform_int_distribution<std::uint64_t>()(device);
}

SamplingOptions validated(SamplingOptions options) {
  options.validate();
  return options;
}

constexpr auto kRanksBefore = [](const RankedToken& a, const RankedToken& b) {
  return std::tie(a.rank, a.token) < std::tie(b.rank, b.token);
};

double sum_weights(std::span<const RankedToken> candidates) {
  double sum = 0;
  for (const RankedToken& candidate : candidates) sum += candidate.weight;
  return sum;
}

}  // namespace

// The candidates stay in the order of their tokens throughout.
class Sampler::Chain {
 public:
  Chain(const SamplingOptions& options, std::span<const std::string> pieces)
      : options_(validated(options)),
        penalties_(options_, pieces),
        seed_(options.seed ? *options.seed : random_seed()) {}

  void accept(int token, TokenSource source) {
    penalties_.accept(token, source);
    if (source == TokenSource::generated) ++position_;
  }

  int sample(std::span<const float> logits, std::span<const std::uint32_t> mask) {
    penalties_.apply(row_.load(logits, mask));
    row_.index();
    if (takes_likeliest()) return row_.argmax();

    const bool applies_xtc = uses_xtc() && uniform(Draw::xtc) < options_.xtc_probability;
    const bool truncates = options_.top_k > 0 || options_.typical_p < 1 || options_.top_p < 1 || options_.min_p > 0;
    if (truncates) {
      truncate();
      if (applies_xtc) exclude_top_choices();
      return draw_candidate();
    }
    if (applies_xtc) ban_top_choices_in_row();
    return options_.temperature == 0 ? row_.argmax() : row_.draw(options_.temperature, uniform(Draw::token));
  }

  LogProbabilities log_probabilities(std::span<const float> logits, int chosen, int top_count) {
    require(chosen >= 0 && chosen < std::ssize(logits), "token {} is outside the {} logits", chosen, logits.size());
    require(top_count >= 0, "the number of alternatives is {}, expected at least 0", top_count);
    row_.load(logits, {});
    row_.index();
    const auto log_total = static_cast<float>(std::log(row_.total_weight(1)));
    top_.clear();
    if (top_count > 0) {
      gather_top(top_count);
      for (RankedToken& candidate : candidates_) candidate.rank = -candidate.logit;
      std::ranges::sort(candidates_, kRanksBefore);
      for (const RankedToken& each : candidates_) top_.push_back({each.token, each.logit - row_.max() - log_total});
    }
    return {logits[chosen] - row_.max() - log_total, top_};
  }

  bool is_greedy() const { return takes_likeliest() && penalties_.changes_nothing(); }

 private:
  // No two tokens can both be above one half.
  bool uses_xtc() const { return options_.xtc_probability > 0 && options_.xtc_threshold <= 0.5F; }

  bool takes_likeliest() const {
    return options_.top_k == 1 || (options_.temperature == 0 && options_.typical_p == 1 && !uses_xtc());
  }

  // From 0 up to 1, by counting: there is no generator whose state a discarded position could move.
  double uniform(Draw draw) const {
    const std::uint64_t counter = 2 * position_ + static_cast<int>(draw) + 1;
    return static_cast<double>(scramble(scramble(seed_) + counter * 0x9E3779B97F4A7C15) >> 11) * 0x1p-53;
  }

  void truncate() {
    const float log_min_p = std::log(options_.min_p);
    if (options_.top_k == 0 && options_.typical_p == 1) return gather_nucleus(row_.max() + log_min_p);

    gather_top(options_.top_k > 0 ? options_.top_k : std::numeric_limits<int>::max());
    if (options_.typical_p < 1) keep_typical();
    if (options_.top_p < 1) keep_likeliest(options_.top_p * weigh(1));
    const float floor = likeliest().logit + log_min_p;
    std::erase_if(candidates_, [&](const RankedToken& candidate) { return candidate.logit < floor; });
  }

  void gather_top(int count) {
    row_.gather(row_.floor_for(count), candidates_);
    if (count >= std::ssize(candidates_)) return;
    for (RankedToken& candidate : candidates_) candidate.weight = 1;
    keep_likeliest(count);
  }

  // Top-p over the whole row, of which it reads only as deep as it must, and never below `floor`.
  void gather_nucleus(float floor) {
    if (options_.top_p == 1) return row_.gather(floor, candidates_);
    constexpr int kStep = 2, kMaxDepth = 32;
    const double mass = options_.top_p * row_.total_weight(1);
    for (int depth = kStep; depth <= kMaxDepth; depth += kStep) {
      row_.gather(std::max(floor, row_.max() - depth), candidates_);
      if (weigh(1) >= mass || row_.max() - depth <= floor) break;
    }
    keep_likeliest(mass);
  }

  // Keeps the tokens whose surprise is nearest the entropy: those whose logit is nearest the mean logit.
  void keep_typical() {
    const double total = weigh(1);
    double mean = 0;
    for (const RankedToken& candidate : candidates_) mean += candidate.weight / total * candidate.logit;
    for (RankedToken& candidate : candidates_) candidate.rank = static_cast<float>(std::abs(candidate.logit - mean));
    keep_first(std::nextafter(options_.typical_p * total, 2 * total));  // This rule must pass its mass.
  }

  void keep_likeliest(double mass) {
    for (RankedToken& candidate : candidates_) candidate.rank = -candidate.logit;
    keep_first(mass);
  }

  // Keeps the fewest candidates, by rank, whose weights reach `mass`, and at least one. Halving finds the last of them
  // in linear time.
  void keep_first(double mass) {
    scratch_.assign(candidates_.begin(), candidates_.end());
    std::span<RankedToken> undecided = scratch_;
    while (undecided.size() > 1) {
      const std::size_t half = undecided.size() / 2;
      std::ranges::nth_element(undecided, undecided.begin() + half, kRanksBefore);
      const double first_half = sum_weights(undecided.first(half));
      undecided = first_half >= mass ? undecided.first(half) : undecided.subspan(half);
      if (first_half < mass) mass -= first_half;
    }
    std::erase_if(candidates_, [&](const RankedToken& candidate) { return kRanksBefore(undecided[0], candidate); });
  }

  void exclude_top_choices() {
    const double threshold = options_.xtc_threshold * weigh(1);
    const RankedToken kept = least_likely_reaching(threshold);
    std::erase_if(candidates_,
                  [&](const RankedToken& each) { return each.weight >= threshold && each.token != kept.token; });
  }

  // The same rule, without listing the whole vocabulary.
  void ban_top_choices_in_row() {
    row_.gather(row_.max() + static_cast<float>(std::log(options_.xtc_threshold * row_.total_weight(1))), candidates_);
    if (candidates_.empty()) return;
    const RankedToken kept = least_likely_reaching(0);
    for (const RankedToken& candidate : candidates_) {
      if (candidate.token != kept.token) row_.ban(candidate.token);
    }
    row_.index();
  }

  RankedToken least_likely_reaching(double weight) const {
    RankedToken least = likeliest();
    for (const RankedToken& candidate : candidates_) {
      if (candidate.weight >= weight && candidate.logit <= least.logit) least = candidate;
    }
    return least;
  }

  int draw_candidate() {
    if (options_.temperature == 0) return likeliest().token;
    double remaining = uniform(Draw::token) * weigh(options_.temperature);
    for (const RankedToken& candidate : candidates_) {
      remaining -= candidate.weight;
      if (remaining < 0) return candidate.token;
    }
    return likeliest().token;  // Rounding left a sliver over.
  }

  const RankedToken& likeliest() const { return *std::ranges::max_element(candidates_, {}, &RankedToken::logit); }

  // Sets the weights to probabilities relative to the likeliest candidate's, and returns their sum.
  double weigh(float temperature) {
    const float max = likeliest().logit;
    for (RankedToken& candidate : candidates_) candidate.weight = std::exp((candidate.logit - max) / temperature);
    return sum_weights(candidates_);
  }

  SamplingOptions options_;
  Penalties penalties_;
  std::uint64_t seed_;
  std::uint64_t position_ = 0;  // Generated tokens so far.
  LogitRow row_;
  std::vector<RankedToken> candidates_, scratch_;
  std::vector<TokenLogProbability> top_;
};

Sampler::Sampler(const SamplingOptions& options, std::span<const std::string> pieces)
    : chain_(std::make_unique<Chain>(options, pieces)) {}
Sampler::Sampler(Sampler&&) noexcept = default;
Sampler& Sampler::operator=(Sampler&&) noexcept = default;
Sampler::~Sampler() = default;

void Sampler::accept(int token, TokenSource source) { chain_->accept(token, source); }

int Sampler::sample(std::span<const float> logits, std::span<const std::uint32_t> mask) {
  return chain_->sample(logits, mask);
}

Sampler::LogProbabilities Sampler::log_probabilities(std::span<const float> logits, int chosen, int top_count) {
  return chain_->log_probabilities(logits, chosen, top_count);
}

bool Sampler::is_greedy() const { return chain_->is_greedy(); }

}  // namespace myna
