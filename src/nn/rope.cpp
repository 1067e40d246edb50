#include "nn/rope.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/error.h"

namespace myna {
namespace {

constexpr double kTurn = 2 * std::numbers::pi;

// 0 up to `from`, and 1 past `to`.
double ramp(double value, double from, double to) {
  return value == from ? 0 : std::clamp((value - from) / (to - from), 0.0, 1.0);
}

}  // namespace

Rope::Rope(double base, int channels) : base_(base), frequencies_(channels / 2) {
  for (int i = 0; i < pairs(); ++i) frequencies_[i] = std::pow(base, -2.0 * i / channels);
}

void Rope::slow_down(double factor) {
  for (double& frequency : frequencies_) frequency /= factor;
}

void Rope::slow_down(std::span<const double> factors) {
  for (int i = 0; i < pairs(); ++i) frequencies_[i] /= factors[i];
}

void Rope::stop_from(int pair) { std::fill(frequencies_.begin() + std::min(pair, pairs()), frequencies_.end(), 0); }

void Rope::blend_by_turns(const Blend& blend) {
  for (double& frequency : frequencies_) {
    const double kept = ramp(blend.original_context * frequency / kTurn, blend.few_turns, blend.many_turns);
    frequency = std::lerp(frequency / blend.factor, frequency, kept);
  }
}

void Rope::blend_by_index(const Blend& blend, bool whole_pairs) {
  const auto pair_that_makes = [&](double turns) {
    return pairs() * std::log(blend.original_context / (turns * kTurn)) / std::log(base_);
  };
  const double fast = pair_that_makes(blend.many_turns);
  const double slow = pair_that_makes(blend.few_turns);
  const double first = std::max(whole_pairs ? std::floor(fast) : fast, 0.0);
  const double last = std::min(whole_pairs ? std::ceil(slow) : slow, 2.0 * pairs() - 1);
  for (int i = 0; i < pairs(); ++i) {
    const double slowed = ramp(i, first, last == first ? last + 0.001 : last);
    frequencies_[i] = std::lerp(frequencies_[i], frequencies_[i] / blend.factor, slowed);
  }
}

Rotary Rope::upload(Ops& ops) const {
  const auto is_sane = [](double value) { return value >= 0 && value <= 1e6; };
  require(is_sane(magnitude_) && std::ranges::all_of(frequencies_, is_sane),
          "the model's RoPE settings give a frequency or a magnitude outside 0 to 1e6");
  return {ops.constant(std::vector<float>(frequencies_.begin(), frequencies_.end()), pairs()),
          static_cast<float>(magnitude_)};
}

}  // namespace myna
