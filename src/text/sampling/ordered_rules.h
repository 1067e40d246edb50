#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "text/sampling/candidates.h"
#include "text/sampling/penalties.h"

namespace myna {

// Applies any rules in any order, one after another, to a whole row. It also holds the two that learn from the text:
// Mirostat (Basu et al., 2021) and adaptive-p.
class OrderedRules {
 public:
  // What chance has decided for one token.
  struct Luck {
    double share;  // From 0 up to 1.
    bool applies_xtc;
  };

  // The arguments outlive this. The options are those `in_effect`.
  OrderedRules(const SamplingOptions& options, Penalties& penalties, LogitRow& row);

  int sample(std::span<const float> logits, std::span<const std::uint32_t> mask, Luck luck);

  // Learns from the last sample, if this is its token.
  void accept(int token);

  // The tokens that the last sample was drawn from, with the logits that the rules gave them.
  const std::vector<RankedToken>& drawn_from() const { return candidates_.tokens; }

 private:
  using Rules = std::span<const SamplingRule>;

  Rules gather(Rules rules);
  void apply(SamplingRule rule, std::span<float> row, bool applies_xtc);
  void penalize(SamplingRule rule, std::span<float> row);
  float temperature();

  void gather_for_mirostat();
  int mirostat_count();
  void favour_target();

  const SamplingOptions& options_;
  Penalties& penalties_;
  LogitRow& row_;
  Candidates candidates_;

  double most_surprise_;               // Mirostat's mu, in bits.
  double mean_probability_;            // Adaptive-p's moving average of its choices' probabilities.
  std::vector<double> probabilities_;  // Of the candidates, before adaptive-p moves their logits.
  int sampled_ = -1;                   // The last sample's token, until a token is accepted.
  double sampled_probability_ = 1;
};

}  // namespace myna
