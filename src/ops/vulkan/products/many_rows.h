#pragma once

#include <span>

#include "ops/vulkan/driver/queue.h"
#include "ops/vulkan/products/product.h"

namespace myna::vulkan {

void multiply_many_rows(Queue& queue, const ProductInput& input, std::span<const BandProduct> products);

// A convolution's input as a plain product's, with a row for each of its `rows` outputs.
Tensor unfold(Queue& queue, Scratch& scratch, const ProductInput& input, int rows);

}  // namespace myna::vulkan
