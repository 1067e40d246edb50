#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "text/sampling/sampler.h"
#include "text/sampling/string_finder.h"

namespace myna {

// The rules that change the logits of a few tokens: the bias, the three penalties, and DRY.
class Penalties {
 public:
  // Both arguments outlive this.
  Penalties(const SamplingOptions& options, std::span<const std::string> pieces);

  void accept(int token, TokenSource source);

  void apply_bias(std::span<float> logits) const;
  void apply_counts(std::span<float> logits);
  void apply_dry(std::span<float> logits);
  void apply(std::span<float> logits);  // Those three, in that order.

  // The same for a few tokens of a row whose other logits are at most `ceiling`. Returns the most that a bias or a
  // count can make of one of those others, or minus infinity if they touch none.
  float apply_to_listed(std::span<RankedToken> listed, float ceiling);

  bool changes_nothing() const { return options_.logit_bias.empty() && !counts_tokens() && !uses_dry(); }

 private:
  struct Occurrence {
    int token;
    TokenSource source;
  };

  // Within the window.
  struct Count {
    int all = 0, generated = 0;
    bool is_listed = false;  // In `counted_`.
  };

  bool counts_tokens() const { return options_.is_active(SamplingRule::penalties); }
  bool uses_dry() const { return options_.is_active(SamplingRule::dry); }
  std::string_view piece(int token) const;

  void count(Occurrence occurrence, int change);
  void measure_repeats(int window);

  const SamplingOptions& options_;
  std::span<const std::string> pieces_;
  std::vector<Occurrence> history_;

  std::vector<Count> counts_;  // By token.
  std::vector<int> counted_;   // Every token whose count is not zero, and some whose count was.

  StringFinder breakers_;
  StringFinder::State breaker_state_ = 0;
  int since_breaker_ = 0;            // Tokens.
  std::vector<int> repeat_lengths_;  // At d: how many of the last tokens equal those d places earlier.
  std::vector<int> longest_repeat_;  // By token. Zeros between calls.

  std::vector<float> sparse_row_;  // By token. Only the logits that `apply_to_listed` has just written mean anything.
};

}  // namespace myna
