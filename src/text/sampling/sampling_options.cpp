#include "text/sampling/sampling_options.h"

#include <cmath>
#include <limits>
#include <string_view>

#include "core/error.h"

namespace myna {
namespace {

void require_at_least(std::string_view name, float value, float least) {
  require(std::isfinite(value) && value >= least, "{} is {}, expected at least {}", name, value, least);
}

void require_within(std::string_view name, float value, float low, float high) {
  require(value >= low && value <= high, "{} is {}, expected from {} to {}", name, value, low, high);
}

}  // namespace

void SamplingOptions::validate() const {
  constexpr float kMaxPenalty = 1000;  // Far above any use, and too small to make a logit overflow.
  for (const auto [token, bias] : logit_bias) {
    if (bias != -std::numeric_limits<float>::infinity()) require_within("logit_bias", bias, -1e9F, 1e9F);
  }
  require_within("repetition_penalty", repetition_penalty, 1 / kMaxPenalty, kMaxPenalty);
  require_within("presence_penalty", presence_penalty, -kMaxPenalty, kMaxPenalty);
  require_within("frequency_penalty", frequency_penalty, -kMaxPenalty, kMaxPenalty);
  require_at_least("penalty_window", penalty_window, kWholeText);
  require_within("dry_multiplier", dry_multiplier, 0, kMaxPenalty);
  require_at_least("dry_base", dry_base, 1);
  require_at_least("dry_allowed_length", dry_allowed_length, 1);
  require_at_least("dry_window", dry_window, kWholeText);
  require_at_least("top_k", top_k, 0);
  require_within("typical_p", typical_p, 0, 1);
  require_within("top_p", top_p, 0, 1);
  require_within("min_p", min_p, 0, 1);
  require_within("xtc_probability", xtc_probability, 0, 1);
  require_within("xtc_threshold", xtc_threshold, 0, 1);
  require_at_least("temperature", temperature, 0);
}

}  // namespace myna
