#pragma once

#include "blocks/grid.h"

namespace myna::blocks {

// The scale with the least weighted error, which is negative only if the grid has negative levels.
//
// For fixed levels q the best scale is A / B, with A = sum of w x q and B = sum of w q^2, and it takes A^2 / B off the
// error. For a fixed scale the best levels are the nearest. So as the inverse scale grows, the levels worth trying
// change one step at a time, and each step updates A and B in constant time. The method is Francis Couture-Harpin's.
float exact_scale(const Group& group, const Grid& grid);

}  // namespace myna::blocks
