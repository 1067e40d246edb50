#include "text/sampling/penalties.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "core/error.h"

namespace myna {

Penalties::Penalties(const SamplingOptions& options, std::span<const std::string> pieces)
    : options_(options), pieces_(pieces), breakers_(options.dry_breakers, "DRY sequence breakers") {
  for (const auto [token, bias] : options.logit_bias) {
    require(token >= 0 && token < std::ssize(pieces), "logit_bias names token {}, outside the vocabulary of {}", token,
            pieces.size());
  }
  if (counts_tokens()) counts_.resize(pieces.size());
  if (uses_dry()) longest_repeat_.resize(pieces.size());
}

// A model may have more logits than its tokenizer has tokens.
std::string_view Penalties::piece(int token) const {
  return token < std::ssize(pieces_) ? pieces_[token] : std::string_view();
}

void Penalties::accept(int token, TokenSource source) {
  require(token >= 0, "expected a token, found {}", token);
  if (!counts_tokens() && !uses_dry()) return;
  history_.push_back({token, options_.penalize_prompt ? TokenSource::generated : source});

  if (counts_tokens()) {
    count(history_.back(), +1);
    const int window = options_.penalty_window;
    if (window != SamplingOptions::kWholeText && std::ssize(history_) > window) count(history_.rbegin()[window], -1);
  }
  if (uses_dry()) {
    if (token >= std::ssize(longest_repeat_)) longest_repeat_.resize(token + 1);
    since_breaker_ = breakers_.finds_in(piece(token), breaker_state_) ? 0 : since_breaker_ + 1;
    for (const char byte : piece(token)) breaker_state_ = breakers_.next(breaker_state_, byte);
  }
}

void Penalties::count(Occurrence occurrence, int change) {
  if (occurrence.token >= std::ssize(counts_)) counts_.resize(occurrence.token + 1);
  Count& count = counts_[occurrence.token];
  count.all += change;
  if (occurrence.source == TokenSource::generated) count.generated += change;
  if (!std::exchange(count.is_listed, true)) counted_.push_back(occurrence.token);
}

void Penalties::apply_bias(std::span<float> logits) const {
  for (const auto [token, bias] : options_.logit_bias) {
    if (token < std::ssize(logits)) logits[token] += bias;
  }
}

void Penalties::apply(std::span<float> logits) {
  apply_bias(logits);
  apply_counts(logits);
  apply_dry(logits);
}

// No rule reverses the order of two logits that a token might have, so what it makes of the ceiling is a bound. DRY
// only lowers logits, so the ceiling itself still holds for the tokens that nothing else touches.
float Penalties::apply_to_listed(std::span<RankedToken> listed, float ceiling) {
  constexpr float kNone = -std::numeric_limits<float>::infinity();
  if (changes_nothing()) return kNone;
  const std::size_t last_listed = std::ranges::max_element(listed, {}, &RankedToken::token)->token;
  sparse_row_.resize(std::max({sparse_row_.size(), pieces_.size(), counts_.size(), last_listed + 1}));
  const auto for_each_touched = [this](auto visit) {
    for (const LogitBias& bias : options_.logit_bias) visit(sparse_row_[bias.token]);
    for (const int token : counted_) visit(sparse_row_[token]);
  };

  for_each_touched([ceiling](float& logit) { logit = ceiling; });
  for (const RankedToken& each : listed) sparse_row_[each.token] = each.logit;
  apply(sparse_row_);
  for (RankedToken& each : listed) each.logit = std::exchange(sparse_row_[each.token], kNone);
  float most = kNone;
  for_each_touched([&most](float logit) { most = std::max(most, logit); });
  return most;
}

void Penalties::apply_counts(std::span<float> logits) {
  for (const int token : counted_) {
    Count& count = counts_[token];
    count.is_listed = count.all > 0;
    if (!count.is_listed || token >= std::ssize(logits)) continue;
    float& logit = logits[token];
    logit = logit > 0 ? logit / options_.repetition_penalty : logit * options_.repetition_penalty;
    if (count.generated > 0) logit -= count.generated * options_.frequency_penalty + options_.presence_penalty;
  }
  std::erase_if(counted_, [&](int token) { return !counts_[token].is_listed; });
}

// The Z algorithm, over the window read backwards.
void Penalties::measure_repeats(int window) {
  const auto back = history_.rbegin();
  repeat_lengths_.resize(window);
  int known_start = 0, known_end = 0;  // The repeat that reaches furthest.
  for (int distance = 1; distance < window; ++distance) {
    int length = distance < known_end ? std::min(known_end - distance, repeat_lengths_[distance - known_start]) : 0;
    while (distance + length < window && back[length].token == back[distance + length].token) ++length;
    repeat_lengths_[distance] = length;
    if (distance + length > known_end) {
      known_start = distance;
      known_end = distance + length;
    }
  }
}

void Penalties::apply_dry(std::span<float> logits) {
  if (!uses_dry() || since_breaker_ < options_.dry_allowed_length) return;
  int window = static_cast<int>(history_.size());
  if (options_.dry_window != SamplingOptions::kWholeText) window = std::min(window, options_.dry_window);
  measure_repeats(window);

  const auto for_each_repeat = [&](auto visit) {
    for (int distance = 1; distance < window; ++distance) {
      const int length = std::min(repeat_lengths_[distance], since_breaker_);
      if (length >= options_.dry_allowed_length) visit(history_.rbegin()[distance - 1].token, length);
    }
  };
  for_each_repeat([&](int next, int length) { longest_repeat_[next] = std::max(longest_repeat_[next], length); });
  for_each_repeat([&](int next, int) {
    const int length = std::exchange(longest_repeat_[next], 0);
    if (length == 0 || next >= std::ssize(logits) || breakers_.finds_in(piece(next))) return;
    constexpr double kMaxPenalty = 1e30;  // Finite, as a grammar may leave no other token.
    const double penalty = options_.dry_multiplier * std::pow(options_.dry_base, length - options_.dry_allowed_length);
    logits[next] -= static_cast<float>(std::min(penalty, kMaxPenalty));
  });
}

}  // namespace myna
