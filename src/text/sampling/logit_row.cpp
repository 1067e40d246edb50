#include "text/sampling/logit_row.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <functional>
#include <limits>

#include "core/error.h"

namespace myna {
namespace {

constexpr float kBanned = -std::numeric_limits<float>::infinity();

// Vectors of the width that every processor has. The compiler does not vectorise maxima and sums of floats itself.
using Floats = float __attribute__((vector_size(16)));
using Integers = std::int32_t __attribute__((vector_size(16)));
constexpr std::size_t kLanes = 4;

Floats load_lanes(const float* from) {
  Floats lanes;
  std::memcpy(&lanes, from, sizeof lanes);
  return lanes;
}

Floats greater(Floats a, Floats b) { return a > b ? a : b; }

// 2^x for x <= 0, to a few parts in a million, and 0 where a float cannot hold it.
Floats exp2_lanes(Floats x) {
  constexpr float kRounder = 0x1.8p23F + 127;  // Adding it leaves the nearest integer's exponent in the low bits.
  x = greater(x, Floats{} - 127);
  const Floats shifted = x + kRounder;
  const Floats f = x - (shifted - kRounder);
  const Floats series =
      1 + f * (0.69314718F + f * (0.24022651F + f * (0.05550411F + f * (0.00961813F + f * 0.00133336F))));
  return series * std::bit_cast<Floats>(std::bit_cast<Integers>(shifted) << 23);
}

// Bans by adding minus infinity, so that a NaN stays one.
void ban_by_word(std::uint32_t word, float* logits) {
  for (std::size_t bit = 0; bit < 32; bit += kLanes) {
    const Integers bits = Integers{1, 2, 4, 8} & static_cast<std::int32_t>(word >> bit);
    const Floats masked = load_lanes(logits + bit) + (bits == 0 ? Floats{} + kBanned : Floats{});
    std::memcpy(logits + bit, &masked, sizeof masked);
  }
}

}  // namespace

float Spread::deviation() const {
  const double mean = sum_ / count_;
  return static_cast<float>(std::sqrt(std::max(squares_ / count_ - mean * mean, 0.0)));
}

std::span<float> LogitRow::load(std::span<const float> logits, std::span<const std::uint32_t> mask) {
  size_ = static_cast<int>(logits.size());
  block_maxima_.resize((logits.size() + kBlock - 1) / kBlock);
  logits_.resize(block_maxima_.size() * kBlock);
  std::fill(std::ranges::copy(logits, logits_.begin()).out, logits_.end(), kBanned);
  for (std::size_t index = 0; !mask.empty() && index < logits_.size() / 32; ++index) {
    const std::uint32_t word = index < mask.size() ? mask[index] : 0;
    if (word != ~0U) ban_by_word(word, &logits_[index * 32]);
  }
  return std::span(logits_).first(logits.size());
}

void LogitRow::ban(int token) { logits_[token] = kBanned; }

void LogitRow::index() {
  Floats sum{};  // Only a NaN or plus infinity can make it NaN.
  float max = kBanned;
  for (std::size_t index = 0; index < block_maxima_.size(); ++index) {
    const float* logits = block(index).data();
    Floats maxima = Floats{} + kBanned, block_sum{};
    for (std::size_t at = 0; at < kBlock; at += 4 * kLanes) {
      const Floats a = load_lanes(logits + at), b = load_lanes(logits + at + kLanes);
      const Floats c = load_lanes(logits + at + 2 * kLanes), d = load_lanes(logits + at + 3 * kLanes);
      maxima = greater(maxima, greater(greater(a, b), greater(c, d)));
      block_sum += (a + b) + (c + d);
    }
    sum += block_sum;
    block_maxima_[index] = std::max({maxima[0], maxima[1], maxima[2], maxima[3]});
    max = std::max(max, block_maxima_[index]);
  }
  max_ = max;
  require(!std::isnan(sum[0] + sum[1] + sum[2] + sum[3]) && max != -kBanned,
          "the model gave a logit that is NaN or infinite");
  require(max != kBanned, "no token is left to choose from: all are banned");
}

int LogitRow::argmax() const {
  const auto first = logits_.begin() + (std::ranges::find(block_maxima_, max_) - block_maxima_.begin()) * kBlock;
  return static_cast<int>(std::find(first, logits_.end(), max_) - logits_.begin());
}

float LogitRow::deviation() const {
  Spread spread;
  for (const float logit : logits_) {
    if (logit != kBanned) spread.add(logit);
  }
  return spread.deviation();
}

float LogitRow::floor_for(int count) {
  if (count > std::ssize(block_maxima_)) return kBanned;
  scratch_ = block_maxima_;
  std::ranges::nth_element(scratch_, scratch_.begin() + count - 1, std::greater());
  return scratch_[count - 1];
}

void LogitRow::gather(float floor, std::vector<RankedToken>& candidates) const {
  floor = std::max(floor, std::numeric_limits<float>::lowest());
  candidates.clear();
  for (std::size_t index = 0; index < block_maxima_.size(); ++index) {
    if (block_maxima_[index] < floor) continue;
    for (std::size_t token = index * kBlock; token < (index + 1) * kBlock; ++token) {
      if (logits_[token] >= floor) candidates.push_back({static_cast<int>(token), logits_[token]});
    }
  }
}

double LogitRow::total_weight(float temperature) {
  constexpr float kNegligible = -44;  // A million such weights add less than 1e-7.
  const float scale = std::min(1.44269504F / temperature, std::numeric_limits<float>::max());
  block_weights_.assign(block_maxima_.size(), 0);
  double total = 0;
  for (std::size_t index = 0; index < block_maxima_.size(); ++index) {
    if ((block_maxima_[index] - max_) * scale < kNegligible) continue;
    const float* logits = block(index).data();
    const float max = max_;
    Floats sum{};
    for (std::size_t at = 0; at < kBlock; at += kLanes) sum += exp2_lanes((load_lanes(logits + at) - max) * scale);
    block_weights_[index] = (sum[0] + sum[1]) + (sum[2] + sum[3]);
    total += block_weights_[index];
  }
  return total;
}

int LogitRow::draw(float temperature, double share) {
  double remaining = share * total_weight(temperature);
  for (std::size_t index = 0; index < block_weights_.size(); ++index) {
    if (remaining >= block_weights_[index]) {
      remaining -= block_weights_[index];
      continue;
    }
    for (std::size_t token = index * kBlock; token < (index + 1) * kBlock; ++token) {
      remaining -= std::exp((logits_[token] - max_) / temperature);
      if (remaining < 0) return static_cast<int>(token);
    }
    break;
  }
  return argmax();  // Rounding left a sliver over.
}

}  // namespace myna
