#pragma once

#include "ops/vulkan/products/matrix.h"

namespace myna::vulkan {

// The rows that a product multiplies: x itself, its norm, or its rows under a convolution's taps.
struct ProductInput {
  bool unfolds() const { return shape != ConvShape{.batch = shape.batch}; }
  bool is_aligned() const {
    return is_whole_quads(x) && (norm == nullptr || (is_whole_quads(norm->scale) && is_whole_quads(norm->shift)));
  }

  Tensor x;
  const Norm* norm = nullptr;
  ConvShape shape;
};

// What one band gives: activation(input * weights + bias) * (input * up + up's bias) + residual.
struct BandProduct {
  double work_per_row() const { return (is_gated() ? 2.0 : 1.0) * band->inputs * band->outputs; }
  bool is_gated() const { return layer.up != nullptr; }

  const Band* band = nullptr;
  LayerAddresses layer{};
  Activation activation = Activation::none;
  Tensor residual, out;  // The band's own columns.
};

}  // namespace myna::vulkan
