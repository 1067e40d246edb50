#include "text/sampling/sampling_options.h"

#include <cmath>

#include "core/error.h"

namespace myna {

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
}

}  // namespace myna
