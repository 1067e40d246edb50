#pragma once

#include "ops/cpu/kernels.h"

// Products of 16-bit codes with a third fewer multiplications, for processors that have more vector adders than
// multipliers. Winograd's inner product ("A New Algorithm for Inner Product", 1968) rests on
//
//   x1 w1 + x2 w2 = (x1 + w2) (x2 + w1) - x1 x2 - w1 w2,
//
// whose last two terms belong to one row and to one output, and so cost next to nothing. In integers it is exact.
namespace myna::cpu {

// The answer does not depend on the number of rows.
inline bool suits_winograd(const Target& target, const PanelProduct& product) {
  constexpr int kLeastInputs = 192;  // With fewer, a tile is over too soon to gain.
  const PanelLayout& layout = *product.layout;
  return target.has_spare_adders && layout.kind == PanelKind::shorts && layout.depth >= kLeastInputs &&
         product.rows.taps == 1 && 2 * product.out.columns > layout.width;
}

// Does what ProductKernels::multiply does, for a product that suits it.
void multiply_by_winograd(const PanelProduct& product);

}  // namespace myna::cpu
