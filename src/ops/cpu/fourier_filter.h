#pragma once

#include <memory>

#include "ops/cpu/product.h"

// Convolution in the frequency domain, by overlap and save. A tile is 32 input rows, a dilation apart, and gives
// 33 - taps output rows. Its spectrum has 16 complex bins, and each is multiplied by a matrix of its own. For 11 taps
// that takes a quarter of the multiplications, and three times the memory for weights.
//
// A bin's matrix holds (Re w, -Im w) for each output. The row (Re x, Im x) times that is the real part of the result,
// and the row (Im x, -Re x) gives the imaginary part. Each of the PanelMatrix's parts is one panel of outputs, bin
// after bin.
namespace myna::cpu {

bool suits_fourier(const Target& target, const FilterSource& source);
std::shared_ptr<PanelMatrix> pack_fourier_filter(Processor& processor, WeightMemory& memory,
                                                 const FilterSource& source);
void convolve_by_fourier(Processor& processor, const Product& product);

}  // namespace myna::cpu
