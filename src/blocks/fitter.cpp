#include "blocks/fitter.h"

#include <cmath>

#include "blocks/sweep.h"

namespace myna::blocks {
namespace {

constexpr int kMaxSweptLevels = 64;  // A sweep takes a step for each level that each value passes.
constexpr int kFewLevels = 4;        // With so few, the best scale clips far more than the plain one.

// The middle of one of `count` equal parts of the way.
float between(float from, float to, int index, int count) {
  return from + (to - from) * (static_cast<float>(index) + 0.5F) / static_cast<float>(count);
}

float largest(const Fitter::Extent& extent) { return -extent.low > extent.high ? extent.low : extent.high; }

}  // namespace

Fitter::Fitter(const Grid& grid, Offset offset, ScaleSearch search) : grid_(grid), offset_(offset), search_(search) {
  if (offset != Offset::none) {
    place_ranges(search <= ScaleSearch::quick ? 4 : 8);
  } else {
    place_extremes(search <= ScaleSearch::quick ? kLanes : 4 * kLanes);
  }
  const bool can_sweep = offset == Offset::none && grid.size() <= kMaxSweptLevels;
  if (search == ScaleSearch::exact && !can_sweep) search_ = ScaleSearch::wide;
}

// From a step beyond an end of the grid to a little way inside it. On a lopsided grid both ends are tried.
void Fitter::place_extremes(int count) {
  const bool is_lopsided = grid_.lowest < 0 && grid_.lowest != -grid_.highest;
  const int at_lowest = !is_lopsided ? 0 : (grid_.is_iq4 ? count / 2 : count * 5 / 8);
  const auto step = static_cast<float>(grid_.highest - grid_.level(grid_.size() - 2));
  const auto near_end = [&](int end, int index, int of) {
    const auto reach = static_cast<float>(std::abs(end));
    const float inner = std::max(reach * 0.875F - step / 2, reach / 2);
    const float outer = reach + (grid_.size() <= kFewLevels ? 3 * step : step);
    return std::copysign(between(inner, outer, index, of), static_cast<float>(end));
  };
  places_.resize(count / kLanes);
  for (int i = 0; i < count; ++i) {
    places_[i / kLanes].top[i % kLanes] = i < at_lowest ? near_end(grid_.lowest, i, at_lowest)
                                                        : near_end(grid_.highest, i - at_lowest, count - at_lowest);
  }
}

// Each of `side` places for the least value, with each of as many for the greatest.
void Fitter::place_ranges(int side) {
  constexpr float kOutside = 0.8F;
  const auto highest = static_cast<float>(grid_.highest);
  const float inside = 0.3F + highest / 32;
  places_.resize(side * side / kLanes);
  for (int i = 0; i < side * side; ++i) {
    places_[i / kLanes].bottom[i % kLanes] = between(-kOutside, inside, i / side, side);
    places_[i / kLanes].top[i % kLanes] = between(highest - inside, highest + kOutside, i % side, side);
  }
}

Fitter::Extent Fitter::extent(std::span<const float> values) const {
  float low = offset_ == Offset::any ? values[0] : 0;
  float high = values[0];
#pragma omp simd reduction(min : low) reduction(max : high)
  for (std::size_t i = 0; i < values.size(); ++i) {  // NOLINT(modernize-loop-convert): the pragma needs an index.
    low = values[i] < low ? values[i] : low;
    high = values[i] > high ? values[i] : high;
  }
  return {low + 0.0F, high + 0.0F};  // Which zero wins depends on the vector's width. The sum is never -0.
}

Trials Fitter::starts(int batch, const Extent& extent) const {
  const Places& places = places_[batch];
  Trials trials;
  if (offset_ == Offset::none) {
    const float extreme = largest(extent);
    for (int lane = 0; lane < kLanes; ++lane) trials.scales[lane] = extreme / places.top[lane];
    trials.offsets.fill(0);
    return trials;
  }
  for (int lane = 0; lane < kLanes; ++lane) {
    trials.scales[lane] = (extent.high - extent.low) / (places.top[lane] - places.bottom[lane]);
    trials.offsets[lane] = extent.low - places.bottom[lane] * trials.scales[lane];
  }
  return trials;
}

Fit Fitter::plain_fit(const Extent& extent) const {
  const auto highest = static_cast<float>(grid_.highest);
  if (offset_ != Offset::none) return {(extent.high - extent.low) / highest, extent.low};
  if (-grid_.lowest > grid_.highest) return {largest(extent) / static_cast<float>(grid_.lowest)};
  return {std::abs(largest(extent)) / highest};
}

Fit Fitter::fit(const Group& group) const {
  if (search_ == ScaleSearch::exact) return {exact_scale(group, grid_)};
  const Extent range = extent(group.values);
  if (search_ == ScaleSearch::plain || range.high - range.low < kTiny) return plain_fit(range);
  BestFit best;
  for (int batch = 0; batch < batches(); ++batch) {
    Trials trials = starts(batch, range);
    trials.refine(group, grid_, offset_);
    if (offset_ != Offset::none) trials.refine(group, grid_, offset_);  // Starts lie further apart in a plane.
    best.offer(trials);
  }
  return best.fit;
}

}  // namespace myna::blocks
