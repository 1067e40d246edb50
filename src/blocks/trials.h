#pragma once

#include <array>
#include <limits>
#include <span>

#include "blocks/grid.h"

namespace myna::blocks {

inline constexpr int kLanes = 16;
using Lanes = std::array<float, kLanes>;

enum class Offset : std::uint8_t { none, any, not_positive };

// Fits that are tried side by side, one in each lane of a vector.
struct Trials {
  // Rounds the group by each fit, replaces the fit by the best for those levels, and sets the errors. It ignores the
  // group's coupling.
  void refine(const Group& group, const Grid& grid, Offset offset);

  alignas(64) Lanes scales;
  alignas(64) Lanes offsets;
  alignas(64) Lanes errors;
};

// The most batches of trials that a group's search has: those of the wide search, and the neighbours of its result.
inline constexpr int kMaxBatches = 5;

// Rounds the group by each fit of each batch, sets the errors, and returns the first fit with the least. Unless `moved`
// is empty, it gets the values that this fit rounds, which the group's coupling has moved.
Fit best_as_rounded(const Group& group, const Grid& grid, std::span<Trials> batches, std::span<float> moved);

// The first fit with the least error of all that were offered.
struct BestFit {
  bool offer(const Trials& trials);  // Returns whether one of them is the new best.

  Fit fit;
  float error = std::numeric_limits<float>::infinity();
  int lane = 0;
};

}  // namespace myna::blocks
