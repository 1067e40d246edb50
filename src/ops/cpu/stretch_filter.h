#pragma once

#include <memory>

#include "ops/cpu/product.h"

// Convolution in 16-bit integers, with one scale for a stretch of a few hundred rows. With a scale for each row, every
// tap's sums must become floats, and each row waits for a square root and a division. For 32 channels that costs as
// much as the products do.
namespace myna::cpu {

bool suits_stretches(const FilterSource& source);
std::shared_ptr<PanelMatrix> pack_stretch_filter(Processor& processor, WeightMemory& memory,
                                                 const FilterSource& source);
void convolve_by_stretches(Processor& processor, const Product& product);

}  // namespace myna::cpu
