#include "blocks/trials.h"

#include <bit>
#include <cmath>

namespace myna::blocks {
namespace {

// A group's values as each fit of a batch meets them, once the errors of the earlier ones have moved them.
using MovedValues = std::array<Lanes, Block::kMaxLength>;

template <bool kIq4>
float nearest(const Grid& grid, float value) {
  return kIq4 ? Grid::nearest_iq4(value) : grid.nearest_integer(value);
}

template <int kBatches, class Body>
void for_each_lane(const Body& body) {
#pragma GCC unroll 8
  for (int batch = 0; batch < kBatches; ++batch) {
#pragma omp simd
    for (int lane = 0; lane < kLanes; ++lane) body(batch, lane);
  }
}

Lanes inverses_of(const Lanes& scales) {
  Lanes inverses;
#pragma omp simd
  for (int lane = 0; lane < kLanes; ++lane) inverses[lane] = inverse_or_zero(scales[lane]);
  return inverses;
}

// With a coupling, each value waits for the rounding of the one before it. Several batches at once fill that wait.
template <bool kIq4, int kBatches>
void measure_lanes(const Group& group, const Grid grid, Trials* batches, MovedValues* kept) {
  using Wide = std::array<Lanes, kBatches>;
  const int size = group.size();
  alignas(64) Wide scales, offsets, inverses, errors{};
  for (int batch = 0; batch < kBatches; ++batch) {
    scales[batch] = batches[batch].scales;
    offsets[batch] = batches[batch].offsets;
    inverses[batch] = inverses_of(scales[batch]);
  }
  alignas(64) std::array<Wide, Block::kMaxLength> lost;
  for (int i = 0; i < size; ++i) {
    const float value = group.values[i];
    const float weight = group.weights[i];
    alignas(64) Wide moved;
    for_each_lane<kBatches>([&](int batch, int lane) { moved[batch][lane] = value; });
    for (int earlier = 0; earlier < (group.coupling == nullptr ? 0 : i); ++earlier) {
      const float share = group.coupling[earlier * size + i];
      for_each_lane<kBatches>([&](int batch, int lane) { moved[batch][lane] += share * lost[earlier][batch][lane]; });
    }
    for_each_lane<kBatches>([&](int batch, int lane) {
      const float level = nearest<kIq4>(grid, (moved[batch][lane] - offsets[batch][lane]) * inverses[batch][lane]);
      const float rounded = scales[batch][lane] * level + offsets[batch][lane];
      const float miss = moved[batch][lane] - rounded;
      errors[batch][lane] += weight * miss * miss;
      lost[i][batch][lane] = value - rounded;
      kept[batch][i][lane] = moved[batch][lane];
    });
  }
  for (int batch = 0; batch < kBatches; ++batch) batches[batch].errors = errors[batch];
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

MYNA_VECTORIZED void measure_batches(const Group& group, const Grid& grid, std::span<Trials> batches,
                                     MovedValues* moved) {
  if (batches.size() == kMaxBatches) {
    if (grid.is_iq4) return measure_lanes<true, kMaxBatches>(group, grid, batches.data(), moved);
    return measure_lanes<false, kMaxBatches>(group, grid, batches.data(), moved);
  }
  for (Trials& batch : batches) {
    (grid.is_iq4 ? measure_lanes<true, 1>(group, grid, &batch, moved)
                 : measure_lanes<false, 1>(group, grid, &batch, moved));
    ++moved;
  }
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

bool BestFit::offer(const Trials& trials) {
  const int least = least_lane(trials.errors);
  if (!(trials.errors[least] < error)) return false;
  *this = {{trials.scales[least], trials.offsets[least]}, trials.errors[least], least};
  return true;
}

Fit best_as_rounded(const Group& group, const Grid& grid, std::span<Trials> batches, std::span<float> moved) {
  alignas(64) std::array<MovedValues, kMaxBatches> all_moved;
  measure_batches(group, grid, batches, all_moved.data());
  BestFit best;
  std::size_t winner = 0;
  for (std::size_t batch = 0; batch < batches.size(); ++batch) {
    if (best.offer(batches[batch])) winner = batch;
  }
  for (std::size_t i = 0; i < moved.size(); ++i) moved[i] = all_moved[winner][i][best.lane];
  return best.fit;
}

void Trials::refine(const Group& group, const Grid& grid, Offset offset) { refine_trials(group, grid, offset, *this); }

}  // namespace myna::blocks
