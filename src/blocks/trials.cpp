#include "blocks/trials.h"

#include <bit>
#include <cmath>

namespace myna::blocks {
namespace {

template <bool kIq4>
float nearest(const Grid& grid, float value) {
  return kIq4 ? Grid::nearest_iq4(value) : grid.nearest_integer(value);
}

Lanes inverses_of(const Lanes& scales) {
  Lanes inverses;
#pragma omp simd
  for (int lane = 0; lane < kLanes; ++lane) inverses[lane] = inverse_or_zero(scales[lane]);
  return inverses;
}

template <bool kIq4>
void measure_lanes(const Group& group, const Grid grid, Trials& trials) {
  const int size = group.size();
  const Lanes inverses = inverses_of(trials.scales);
  alignas(64) std::array<Lanes, Block::kMaxLength> moved;
  for (int i = 0; i < size; ++i) moved[i].fill(group.values[i]);

  Lanes errors{};
  for (int i = 0; i < size; ++i) {
    const float value = group.values[i];
    const float weight = group.weights[i];
    Lanes lost;
#pragma omp simd
    for (int lane = 0; lane < kLanes; ++lane) {
      const float level = nearest<kIq4>(grid, (moved[i][lane] - trials.offsets[lane]) * inverses[lane]);
      const float rounded = trials.scales[lane] * level + trials.offsets[lane];
      const float miss = moved[i][lane] - rounded;
      errors[lane] += weight * miss * miss;
      lost[lane] = value - rounded;
    }
    if (group.coupling == nullptr) continue;
    for (int later = i + 1; later < size; ++later) {
      const float share = group.coupling[i * size + later];
#pragma omp simd
      for (int lane = 0; lane < kLanes; ++lane) moved[later][lane] += share * lost[lane];
    }
  }
  trials.errors = errors;
}

// Weighted sums over a group, of the levels q and of the misses r, both in units of the scale. Working from the misses
// keeps the digits that a difference of two large sums would lose.
struct Sums {
  float w = 0;
  Lanes q, r, qq, qr, rr;
};

template <bool kIq4, bool kOffset>
Sums sum_up(const Group& group, const Grid grid, const Trials& trials) {
  const Lanes inverses = inverses_of(trials.scales);
  Sums sums;
#pragma omp simd
  for (int lane = 0; lane < kLanes; ++lane)
    sums.q[lane] = sums.r[lane] = sums.qq[lane] = sums.qr[lane] = sums.rr[lane] = 0;
  for (int i = 0; i < group.size(); ++i) {
    const float value = group.values[i];
    const float weight = group.weights[i];
    sums.w += weight;
#pragma omp simd
    for (int lane = 0; lane < kLanes; ++lane) {
      const float exact = (kOffset ? value - trials.offsets[lane] : value) * inverses[lane];
      const float q = nearest<kIq4>(grid, exact);
      const float r = exact - q;
      sums.qq[lane] += weight * q * q;
      sums.qr[lane] += weight * q * r;
      sums.rr[lane] += weight * r * r;
      if constexpr (kOffset) {
        sums.q[lane] += weight * q;
        sums.r[lane] += weight * r;
      }
    }
  }
  return sums;
}

void refit_scales(const Sums& sums, Trials& trials) {
#pragma omp simd
  for (int lane = 0; lane < kLanes; ++lane) {
    const float scale = trials.scales[lane];
    const float stretch = sums.qr[lane] / std::max(sums.qq[lane], kTiny);
    trials.scales[lane] = scale * (1 + stretch);
    trials.errors[lane] = std::abs(sums.rr[lane] - stretch * sums.qr[lane]) * scale * scale;
  }
}

// Least squares for r = stretch * q + shift.
void refit_scales_and_offsets(const Sums& sums, float highest_offset, Trials& trials) {
  constexpr float kRidge = 1e-5F;  // Holds the scale still where all the weight is on one level.
  const Lanes inverses = inverses_of(trials.scales);
#pragma omp simd
  for (int lane = 0; lane < kLanes; ++lane) {
    const float scale = trials.scales[lane];
    const float qq = sums.qq[lane] * (1 + kRidge) + kRidge * sums.w;
    const float mean_q = sums.q[lane] / sums.w;
    const float free_stretch = (sums.qr[lane] - mean_q * sums.r[lane]) / (qq - mean_q * sums.q[lane]);
    const float free_shift = sums.r[lane] / sums.w - free_stretch * mean_q;
    const float offset = std::min(trials.offsets[lane] + scale * free_shift, highest_offset);
    const float shift = (offset - trials.offsets[lane]) * inverses[lane];
    const float stretch = std::max((sums.qr[lane] - shift * sums.q[lane]) / qq, -1.0F);
    const float error = sums.rr[lane] + shift * (shift * sums.w - 2 * sums.r[lane]) +
                        stretch * (stretch * sums.qq[lane] + 2 * (shift * sums.q[lane] - sums.qr[lane]));
    trials.scales[lane] = scale * (1 + stretch);
    trials.offsets[lane] = offset;
    trials.errors[lane] = std::abs(error) * scale * scale;
  }
}

MYNA_VECTORIZED void measure_trials(const Group& group, const Grid& grid, Trials& trials) {
  (grid.is_iq4 ? measure_lanes<true>(group, grid, trials) : measure_lanes<false>(group, grid, trials));
}

MYNA_VECTORIZED void refine_trials(const Group& group, const Grid& grid, Offset offset, Trials& trials) {
  if (offset != Offset::none) {
    const float highest = offset == Offset::any ? std::numeric_limits<float>::max() : 0;
    refit_scales_and_offsets(sum_up<false, true>(group, grid, trials), highest, trials);
  } else if (grid.is_iq4) {
    refit_scales(sum_up<true, false>(group, grid, trials), trials);
  } else {
    refit_scales(sum_up<false, false>(group, grid, trials), trials);
  }
}

// Errors are not negative, so their bits are in order. The lane replaces the last few.
MYNA_VECTORIZED int least_lane(const Lanes& errors) {
  std::array<int, kLanes> keys;
#pragma omp simd
  for (int lane = 0; lane < kLanes; ++lane) keys[lane] = (std::bit_cast<int>(errors[lane]) & 0x7FFFFFF0) | lane;
  int least = keys[0];
#pragma GCC unroll 1
  for (const int key : keys) least = std::min(least, key);
  return least % kLanes;
}

}  // namespace

void BestFit::offer(const Trials& trials) {
  const int lane = least_lane(trials.errors);
  if (!(trials.errors[lane] < error)) return;
  fit = {trials.scales[lane], trials.offsets[lane]};
  error = trials.errors[lane];
}

void Trials::measure(const Group& group, const Grid& grid) { measure_trials(group, grid, *this); }

void Trials::refine(const Group& group, const Grid& grid, Offset offset) { refine_trials(group, grid, offset, *this); }

}  // namespace myna::blocks
