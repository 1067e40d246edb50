#pragma once

#include <vector>

#include "blocks/encode.h"
#include "blocks/trials.h"

namespace myna::blocks {

// Finds the scale, and the offset if there is one, that suit a group, as if any number could be stored.
class Fitter {
 public:
  Fitter(const Grid& grid, Offset offset, ScaleSearch search);

  Fit fit(const Group& group) const;

  // The least and the greatest value.
  struct Extent {
    float low = 0;
    float high = 0;
  };
  Extent extent(std::span<const float> values) const;

  // The fits that a search starts from, in batches. They put the extreme values at various places near the grid's ends.
  int batches() const { return static_cast<int>(places_.size()); }
  Trials starts(int batch, const Extent& extent) const;

  const Grid& grid() const { return grid_; }

 private:
  // With an offset, the levels of the least and the greatest value. Without, `top` is that of the largest magnitude.
  struct Places {
    Lanes bottom, top;
  };

  void place_extremes(int count);
  void place_ranges(int side);
  Fit plain_fit(const Extent& extent) const;

  Grid grid_;
  Offset offset_;
  ScaleSearch search_;
  std::vector<Places> places_;
};

}  // namespace myna::blocks
