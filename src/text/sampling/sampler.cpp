#include "text/sampling/sampler.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>
#include <vector>

#include "core/error.h"
#include "text/sampling/candidates.h"
#include "text/sampling/logit_row.h"
#include "text/sampling/ordered_rules.h"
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

bool allows(std::span<const std::uint32_t> mask, std::size_t token) {
  return mask.empty() || (token / 32 < mask.size() && ((mask[token / 32] >> (token % 32)) & 1U) != 0);
}

}  // namespace

// This is the quick way through the usual rules in their usual order. It leaves any others to OrderedRules.
//
// The rules take the candidates in the order of their tokens, whether they come from a row or from a shortlist. So both
// give the same sums, and the same token.
class Sampler::Chain {
 public:
  Chain(const SamplingOptions& options, std::span<const std::string> pieces)
      : options_(options.in_effect()),
        penalties_(options_, pieces),
        seed_(options.seed ? *options.seed : random_seed()) {
    if (!has_only_usual_rules()) ordered_.emplace(options_, penalties_, row_);
  }

  void accept(int token, TokenSource source) {
    penalties_.accept(token, source);
    if (source != TokenSource::generated) return;
    if (ordered_) ordered_->accept(token);
    ++position_;
  }

  int sample(std::span<const float> logits, std::span<const std::uint32_t> mask) {
    if (ordered_) return ordered_->sample(logits, mask, {.share = uniform(Draw::token), .applies_xtc = applies_xtc()});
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
    if (ordered_ && options_.post_sampling_probs) return final_log_probabilities(chosen, top_count);
    row_.load(logits, {});
    row_.index();
    const auto log_total = static_cast<float>(std::log(row_.total_weight(1)));
    if (top_count > 0) gather_top(top_count);
    return {logits[chosen] - row_.max() - log_total, list_top(top_count, row_.max(), log_total)};
  }

  ShortlistRequest request(int ahead, bool may_mask) const {
    constexpr int kAsManyAsPossible = std::numeric_limits<int>::max();
    if (ordered_) return {};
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
    if (ordered_ || shortlist.top.empty() || (!truncates() && applies_xtc())) return std::nullopt;
    const bool is_unchanged = mask.empty() && penalties_.changes_nothing();
    if (draws_from_whole_row())
      return is_unchanged && shortlist.drawn ? std::optional(shortlist.drawn->token) : std::nullopt;

    const float ceiling = gather_listed(shortlist, mask);
    if (candidates_.tokens.empty() || std::isinf(candidates_.tokens.front().logit)) return std::nullopt;
    if (takes_likeliest() || !truncates()) return candidates_.tokens.front().token;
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
  bool has_only_usual_rules() const {
    return std::ranges::is_sorted(options_.samplers) && !options_.is_active(SamplingRule::top_n_sigma) &&
           !options_.is_active(SamplingRule::adaptive_p) && options_.dynatemp_range == 0 && options_.mirostat == 0 &&
           options_.min_keep <= 1 && !options_.post_sampling_probs;
  }

  LogProbabilities final_log_probabilities(int chosen, int top_count) {
    candidates_.tokens = ordered_->drawn_from();
    const auto found = std::ranges::find(candidates_.tokens, chosen, &RankedToken::token);
    require(found != candidates_.tokens.end(), "token {} was not among those to choose from", chosen);
    const float logit = found->logit, max = candidates_.likeliest().logit;
    const auto log_total = static_cast<float>(std::log(candidates_.weigh()));
    std::erase_if(candidates_.tokens, [](const RankedToken& candidate) { return candidate.weight == 0; });
    return {logit - max - log_total, list_top(top_count, max, log_total)};
  }

  // `log_total` is the log of the sum of exp(logit - max).
  std::span<const TokenLogProbability> list_top(int count, float max, float log_total) {
    top_.clear();
    if (count == 0) return top_;
    candidates_.keep_top(count);
    candidates_.sort_by_logit();
    for (const RankedToken& each : candidates_.tokens) top_.push_back({each.token, each.logit - max - log_total});
    return top_;
  }

  bool uses_xtc() const { return options_.is_active(SamplingRule::xtc); }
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
    if (options_.typical_p < 1) candidates_.keep_typical(options_.typical_p);
    if (options_.top_p < 1) candidates_.keep_likeliest(options_.top_p * candidates_.weigh());
    candidates_.keep_reaching(min_p_floor(candidates_.likeliest().logit));
  }

  float min_p_floor(float max) const { return max + std::log(options_.min_p); }

  // Gathers, best first, the listed tokens that still outrank all unlisted ones after the mask and the penalties.
  // Returns a logit that no other token exceeds.
  float gather_listed(const Shortlist& shortlist, std::span<const std::uint32_t> mask) {
    candidates_.tokens.assign(shortlist.top.begin(), shortlist.top.end());
    RankedToken bound = candidates_.tokens.back();
    const float penalized = penalties_.apply_to_listed(candidates_.tokens, bound.logit);
    if (penalized >= bound.logit) bound = {.token = -1, .logit = penalized};  // Such a token might win a tie.
    bound.rank = -bound.logit;
    candidates_.sort_by_logit();
    std::erase_if(candidates_.tokens,
                  [&](const RankedToken& each) { return !allows(mask, each.token) || ranks_before(bound, each); });
    return bound.logit;
  }

  // Leaves the candidates that `truncate` would, or returns false. They start best first, and no other token exceeds
  // `ceiling`. `log_total` is that of the whole row, if it is known.
  bool truncate_listed(float ceiling, std::optional<float> log_total) {
    if (options_.top_k > 0 && options_.top_k <= std::ssize(candidates_.tokens)) {
      candidates_.tokens.resize(options_.top_k);
      candidates_.sort_by_token();
      truncate_after_top_k();
      return true;
    }
    if (options_.typical_p < 1 || (options_.top_p < 1 && (options_.top_k > 0 || !log_total))) return false;
    const float floor = min_p_floor(candidates_.tokens.front().logit);
    candidates_.keep_reaching(floor);
    const bool is_certain =
        options_.top_p < 1 && log_total ? keep_listed_nucleus(*log_total, floor > ceiling) : floor > ceiling;
    candidates_.sort_by_token();
    return is_certain;
  }

  // Returns false if the nucleus ends so near a token that rounding could decide, or if it may go on past the
  // candidates. `is_complete` says that min-p has dropped every token after them.
  bool keep_listed_nucleus(float log_total, bool is_complete) {
    const double mass = options_.top_p * std::exp(static_cast<double>(log_total) - candidates_.tokens.front().logit);
    const double log_doubt = kRoundingMargin + 2 * std::numeric_limits<float>::epsilon() * std::abs(log_total);
    const double least = mass * std::exp(-log_doubt), most = mass * std::exp(log_doubt);
    candidates_.weigh();
    double sum = 0;
    for (std::size_t count = 1; count <= candidates_.tokens.size(); ++count) {
      sum += candidates_.tokens[count - 1].weight;
      if (sum < least) continue;
      candidates_.tokens.resize(count);
      return sum >= most;
    }
    return is_complete;
  }

  void gather_top(int count) {
    row_.gather(row_.floor_for(count), candidates_.tokens);
    candidates_.keep_top(count);
  }

  // Top-p over the whole row, of which it reads only as deep as it must, and never below `floor`.
  void gather_nucleus(float floor) {
    if (options_.top_p == 1) return row_.gather(floor, candidates_.tokens);
    constexpr int kStep = 2, kMaxDepth = 32;
    const double mass = options_.top_p * row_.total_weight(1);
    for (int depth = kStep; depth <= kMaxDepth; depth += kStep) {
      row_.gather(std::max(floor, row_.max() - depth), candidates_.tokens);
      if (candidates_.weigh() >= mass || row_.max() - depth <= floor) break;
    }
    candidates_.keep_likeliest(mass);
  }

  // XTC, without listing the whole vocabulary.
  void ban_top_choices_in_row() {
    row_.gather(row_.max() + static_cast<float>(std::log(options_.xtc_threshold * row_.total_weight(1))),
                candidates_.tokens);
    if (candidates_.tokens.empty()) return;
    candidates_.sort_by_logit();
    candidates_.tokens.pop_back();
    for (const RankedToken& candidate : candidates_.tokens) row_.ban(candidate.token);
    row_.index();
  }

  int draw_candidate() {
    if (applies_xtc()) candidates_.exclude_top_choices(options_.xtc_threshold);
    return candidates_.draw(options_.temperature, uniform(Draw::token)).token;
  }

  SamplingOptions options_;
  Penalties penalties_;
  std::uint64_t seed_;
  std::uint64_t position_ = 0;  // Generated tokens so far.
  LogitRow row_;
  Candidates candidates_;
  std::optional<OrderedRules> ordered_;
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
