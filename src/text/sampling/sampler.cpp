#include "text/sampling/sampler.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>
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

// A row's probabilities add up to sums that differ between devices by less than a third of this.
constexpr double kRoundingMargin = 3e-5;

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

bool allows(std::span<const std::uint32_t> mask, std::size_t token) {
  return mask.empty() || (token / 32 < mask.size() && ((mask[token / 32] >> (token % 32)) & 1U) != 0);
}

}  // namespace

// The rules take the candidates in the order of their tokens, whether they come from a row or from a shortlist. So both
// give the same sums, and the same token.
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

    if (truncates()) {
      truncate();
      return draw_candidate();
    }
    if (applies_xtc()) ban_top_choices_in_row();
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

  ShortlistRequest request(int ahead, bool may_mask) const {
    constexpr int kAsManyAsPossible = std::numeric_limits<int>::max();
    if (draws_from_whole_row()) {
      const double share = uniform(Draw::token, ahead);
      const auto low = static_cast<float>(share - kRoundingMargin), high = static_cast<float>(share + kRoundingMargin);
      if (low < 0 || high >= 1 || !penalties_.changes_nothing()) return {};
      return {.temperature = options_.temperature, .low = low, .high = high};
    }
    if (may_mask || !penalties_.changes_nothing()) return {kAsManyAsPossible};
    if (takes_likeliest() || !truncates()) return {1};
    return {options_.top_k > 0 ? options_.top_k : kAsManyAsPossible};
  }

  std::optional<int> sample_listed(const Shortlist& shortlist, std::span<const std::uint32_t> mask) {
    if (shortlist.top.empty() || (!truncates() && applies_xtc())) return std::nullopt;
    const bool is_unchanged = mask.empty() && penalties_.changes_nothing();
    if (draws_from_whole_row())
      return is_unchanged && shortlist.drawn ? std::optional(shortlist.drawn->token) : std::nullopt;

    const float ceiling = gather_listed(shortlist, mask);
    if (candidates_.empty() || std::isinf(candidates_.front().logit)) return std::nullopt;
    if (takes_likeliest() || !truncates()) return candidates_.front().token;
    if (!truncate_listed(ceiling, is_unchanged ? std::optional(shortlist.log_total) : std::nullopt))
      return std::nullopt;
    return draw_candidate();
  }

  LogProbabilities listed_log_probabilities(const Shortlist& shortlist, int chosen, int top_count) {
    top_.clear();
    for (const RankedToken& each : std::span(shortlist.top).first(top_count))
      top_.push_back({each.token, each.logit - shortlist.log_total});
    const auto listed = std::ranges::find(shortlist.top, chosen, &RankedToken::token);
    return {(listed != shortlist.top.end() ? *listed : shortlist.drawn.value()).logit - shortlist.log_total, top_};
  }

 private:
  // No two tokens can both be above one half.
  bool uses_xtc() const { return options_.xtc_probability > 0 && options_.xtc_threshold <= 0.5F; }
  bool applies_xtc() const { return uses_xtc() && uniform(Draw::xtc) < options_.xtc_probability; }

  bool truncates() const {
    return options_.top_k > 0 || options_.typical_p < 1 || options_.top_p < 1 || options_.min_p > 0;
  }
  bool draws_from_whole_row() const { return !truncates() && options_.temperature > 0; }

  bool takes_likeliest() const {
    return options_.top_k == 1 || (options_.temperature == 0 && options_.typical_p == 1 && !uses_xtc());
  }

  // From 0 up to 1, by counting: there is no generator whose state a discarded position could move.
  double uniform(Draw draw, int ahead = 0) const {
    const std::uint64_t counter = 2 * (position_ + ahead) + static_cast<int>(draw) + 1;
    return static_cast<double>(scramble(scramble(seed_) + counter * 0x9E3779B97F4A7C15) >> 11) * 0x1p-53;
  }

  void truncate() {
    if (options_.top_k == 0 && options_.typical_p == 1) return gather_nucleus(min_p_floor(row_.max()));
    gather_top(options_.top_k > 0 ? options_.top_k : std::numeric_limits<int>::max());
    truncate_after_top_k();
  }

  void truncate_after_top_k() {
    if (options_.typical_p < 1) keep_typical();
    if (options_.top_p < 1) keep_likeliest(options_.top_p * weigh(1));
    keep_reaching(min_p_floor(likeliest().logit));
  }

  float min_p_floor(float max) const { return max + std::log(options_.min_p); }

  void keep_reaching(float floor) {
    std::erase_if(candidates_, [&](const RankedToken& candidate) { return candidate.logit < floor; });
  }

  // Gathers, best first, the listed tokens that still outrank all unlisted ones after the mask and the penalties.
  // Returns a logit that no other token exceeds.
  float gather_listed(const Shortlist& shortlist, std::span<const std::uint32_t> mask) {
    candidates_.assign(shortlist.top.begin(), shortlist.top.end());
    RankedToken bound = candidates_.back();
    const float penalized = penalties_.apply_to_listed(candidates_, bound.logit);
    if (penalized >= bound.logit) bound = {.token = -1, .logit = penalized};  // Such a token might win a tie.
    bound.rank = -bound.logit;
    for (RankedToken& candidate : candidates_) candidate.rank = -candidate.logit;
    std::erase_if(candidates_,
                  [&](const RankedToken& each) { return !allows(mask, each.token) || kRanksBefore(bound, each); });
    std::ranges::sort(candidates_, kRanksBefore);
    return bound.logit;
  }

  // Leaves the candidates that `truncate` would, or returns false. They start best first, and no other token exceeds
  // `ceiling`. `log_total` is that of the whole row, if it is known.
  bool truncate_listed(float ceiling, std::optional<float> log_total) {
    if (options_.top_k > 0 && options_.top_k <= std::ssize(candidates_)) {
      candidates_.resize(options_.top_k);
      std::ranges::sort(candidates_, {}, &RankedToken::token);
      truncate_after_top_k();
      return true;
    }
    if (options_.typical_p < 1 || (options_.top_p < 1 && (options_.top_k > 0 || !log_total))) return false;
    const float floor = min_p_floor(candidates_.front().logit);
    keep_reaching(floor);
    const bool is_certain =
        options_.top_p < 1 && log_total ? keep_listed_nucleus(*log_total, floor > ceiling) : floor > ceiling;
    std::ranges::sort(candidates_, {}, &RankedToken::token);
    return is_certain;
  }

  // Returns false if the nucleus ends so near a token that rounding could decide, or if it may go on past the
  // candidates. `is_complete` says that min-p has dropped every token after them.
  bool keep_listed_nucleus(float log_total, bool is_complete) {
    const double mass = options_.top_p * std::exp(static_cast<double>(log_total) - candidates_.front().logit);
    const double log_doubt = kRoundingMargin + 2 * std::numeric_limits<float>::epsilon() * std::abs(log_total);
    const double least = mass * std::exp(-log_doubt), most = mass * std::exp(log_doubt);
    weigh(1);
    double sum = 0;
    for (std::size_t count = 1; count <= candidates_.size(); ++count) {
      sum += candidates_[count - 1].weight;
      if (sum < least) continue;
      candidates_.resize(count);
      return sum >= most;
    }
    return is_complete;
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
    mass -= narrow_down(candidates_, mass, scratch_);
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
    if (applies_xtc()) exclude_top_choices();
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

ShortlistRequest Sampler::request(int ahead, bool may_mask) const { return chain_->request(ahead, may_mask); }

std::optional<int> Sampler::sample_listed(const Shortlist& shortlist, std::span<const std::uint32_t> mask) {
  return chain_->sample_listed(shortlist, mask);
}

Sampler::LogProbabilities Sampler::listed_log_probabilities(const Shortlist& shortlist, int chosen, int top_count) {
  return chain_->listed_log_probabilities(shortlist, chosen, top_count);
}

}  // namespace myna
