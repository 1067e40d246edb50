#include "text/sampling/sampling_options.h"

#include <algorithm>
#include <cmath>

#include "core/ascii.h"
#include "core/error.h"

namespace myna {
namespace {

std::string without_joiners(std::string name) {
  std::erase_if(name, [](char letter) { return letter == '_' || letter == '-'; });
  return name;
}

void turn_off(SamplingRule rule, SamplingOptions& options) {
  switch (rule) {
    case SamplingRule::penalties: options.penalty_window = 0; break;
    case SamplingRule::dry: options.dry_multiplier = 0; break;
    case SamplingRule::top_n_sigma: options.top_n_sigma = 0; break;
    case SamplingRule::top_k: options.top_k = 0; break;
    case SamplingRule::typical_p: options.typical_p = 1; break;
    case SamplingRule::top_p: options.top_p = 1; break;
    case SamplingRule::min_p: options.min_p = 0; break;
    case SamplingRule::xtc: options.xtc_probability = 0; break;
    case SamplingRule::adaptive_p: options.adaptive_target = -1; break;
    case SamplingRule::temperature: options.temperature = 1; options.dynatemp_range = 0;
  }
}

}  // namespace

std::optional<SamplingRule> parse_sampling_rule(std::string_view text) {
  constexpr std::string_view kLetters = "edskypmxta";
  const std::string name = without_joiners(lower_case(text));
  for (std::size_t i = 0; i < kSamplingRuleNames.size(); ++i) {
    if (name == without_joiners(std::string(kSamplingRuleNames[i])) || name == kLetters.substr(i, 1))
      return static_cast<SamplingRule>(i);
  }
  if (name == "typ" || name == "typicalp") return SamplingRule::typical_p;
  if (name == "nucleus") return SamplingRule::top_p;
  return name == "temp" ? std::optional(SamplingRule::temperature) : std::nullopt;
}

std::vector<SamplingRule> usual_sampling_rules() {
  using enum SamplingRule;
  return {penalties, dry, top_n_sigma, top_k, typical_p, top_p, min_p, xtc, temperature};
}

std::optional<LogitBias> parse_logit_bias(std::string_view text) {
  const std::vector<std::string> parts = split(text, '=');
  if (parts.size() != 2) return std::nullopt;
  const std::optional<int> token = rule::Range{0, rule::kUnlimited}.parse(parts[0]);
  const std::optional<double> bias = parts[1] == "-inf" ? -rule::kInfinity : rule::Range{-100.0, 100.0}.parse(parts[1]);
  if (!token || !bias) return std::nullopt;
  return LogitBias{*token, static_cast<float>(*bias)};
}

void SamplingOptions::validate() const {
  require_in_range(*this, kSamplingFields);
  for (const auto [token, bias] : logit_bias) {
    require(bias == -rule::kInfinity || std::abs(bias) <= 1e9F, "logit_bias: expected a finite bias or -inf, found {}",
            bias);
  }
  for (const SamplingRule rule : samplers) {
    require(std::ranges::count(samplers, rule) == 1, "samplers: expected each rule at most once, found {} again",
            kSamplingRuleNames[static_cast<std::size_t>(rule)]);
  }
}

bool SamplingOptions::is_active(SamplingRule rule) const {
  switch (rule) {
    case SamplingRule::penalties:
      return penalty_window != 0 && (repetition_penalty != 1 || presence_penalty != 0 || frequency_penalty != 0);
    case SamplingRule::dry: return dry_multiplier != 0 && dry_window != 0;
    case SamplingRule::top_n_sigma: return top_n_sigma > 0;
    case SamplingRule::top_k: return top_k > 0;
    case SamplingRule::typical_p: return typical_p < 1;
    case SamplingRule::top_p: return top_p < 1;
    case SamplingRule::min_p: return min_p > 0;
    case SamplingRule::xtc: return xtc_probability > 0 && xtc_threshold <= 0.5F;  // No two tokens can pass one half.
    case SamplingRule::temperature: return temperature != 1 || dynatemp_range > 0;
    case SamplingRule::adaptive_p: break;
  }
  return adaptive_target >= 0;
}

SamplingOptions SamplingOptions::in_effect() const {
  validate();
  SamplingOptions options = *this;
  if (mirostat != 0) {
    options.samplers = {SamplingRule::temperature};
    options.dynatemp_range = 0;
  }
  std::erase_if(options.samplers, [&options](SamplingRule rule) { return !options.is_active(rule); });
  for (std::size_t i = 0; i < kSamplingRuleNames.size(); ++i) {
    const auto rule = static_cast<SamplingRule>(i);
    if (std::ranges::count(options.samplers, rule) == 0) turn_off(rule, options);
  }
  return options;
}

}  // namespace myna
