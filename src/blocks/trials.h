#pragma once

#include <array>
#include <limits>

#include "blocks/grid.h"

namespace myna::blocks {

inline constexpr int kLanes = 16;
using Lanes = std::array<float, kLanes>;

enum class Offset : std::uint8_t { none, any, not_positive };

// Fits that are tried side by side, one in each lane of a vector.
struct Trials {
  // Rounds the group by each fit, and sets the errors.
  void measure(const Group& group, const Grid& grid);

  // Rounds the group by each fit, replaces the fit by the best for those levels, and sets the errors. It ignores the
  // group's coupling.
  void refine(const Group& group, const Grid& grid, Offset offset);

  alignas(64) Lanes scales;
  alignas(64) Lanes offsets;
  alignas(64) Lanes errors;
};

// The first fit with the least error of all that were offered.
struct BestFit {
  void offer(const Trials& trials);

  Fit fit;
  float error = std::numeric_limits<float>::infinity();
};

}  // namespace myna::blocks
