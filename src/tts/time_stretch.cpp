#include "tts/time_stretch.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>

namespace myna {
namespace {

// The search spans a period of the deepest voice, 60 Hz.
constexpr double kHopSeconds = 0.016;
constexpr double kReachSeconds = 0.009;

float dot(const float* a, const float* b, int count) { return std::transform_reduce(a, a + count, b, 0.0F); }

}  // namespace

TimeStretch::TimeStretch(int rate, double speed)
    : speed_(speed), hop_(static_cast<int>(rate * kHopSeconds)), reach_(static_cast<int>(rate * kReachSeconds)) {}

void TimeStretch::push(std::span<const float> samples, std::vector<float>& output) {
  std::vector<float>& target = speed_ == 1 ? output : input_;
  target.insert(target.end(), samples.begin(), samples.end());
  // Whole hops only, and no more than the stream would give if it ended here.
  stretch(static_cast<std::int64_t>(static_cast<double>(dropped_ + std::ssize(input_)) / speed_) - hop_, output);
}

void TimeStretch::finish(std::vector<float>& output) {
  const std::int64_t total = std::llround(static_cast<double>(dropped_ + std::ssize(input_)) / speed_);
  input_.resize(input_.size() + 2 * (hop_ + reach_) + 1);
  stretch(total, output);
  output.resize(output.size() - (made_ - total));
  input_.clear();
  dropped_ = continuation_ = made_ = 0;
}

std::int64_t TimeStretch::nominal_start() const { return std::llround(static_cast<double>(made_) * speed_); }

std::int64_t TimeStretch::best_start() const {
  const std::int64_t nominal = nominal_start();
  std::int64_t best = nominal;
  float best_likeness = 0;
  for (std::int64_t start = std::max<std::int64_t>(nominal - reach_, 0); start <= nominal + reach_; ++start) {
    const float energy = dot(at(start), at(start), hop_) + std::numeric_limits<float>::min();
    const float likeness = dot(at(start), at(continuation_), hop_) / std::sqrt(energy);
    if (likeness > best_likeness) {
      best = start;
      best_likeness = likeness;
    }
  }
  return best;
}

void TimeStretch::stretch(std::int64_t until, std::vector<float>& output) {
  const std::int64_t end = dropped_ + std::ssize(input_);
  for (; made_ < until && std::max(nominal_start() + reach_, continuation_) + hop_ <= end; made_ += hop_) {
    const std::int64_t start = best_start();
    for (int i = 0; i < hop_; ++i) {
      const auto fade = static_cast<float>(0.5 - 0.5 * std::cos(std::numbers::pi * (i + 0.5) / hop_));
      output.push_back(std::lerp(at(continuation_)[i], at(start)[i], fade));
    }
    continuation_ = start + hop_;
  }
  const std::int64_t first_needed = std::clamp(std::min(nominal_start() - reach_, continuation_), dropped_, end);
  input_.erase(input_.begin(), input_.begin() + (first_needed - dropped_));
  dropped_ = first_needed;
}

}  // namespace myna
