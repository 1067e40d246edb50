#pragma once

#include <span>

#include "ops/cpu/panel_matrix.h"

namespace myna::cpu {

// Weights, and any bias.
struct PanelLayer {
  PanelLayer() = default;
  explicit PanelLayer(const PackedMatrix& matrix, const float* shift = nullptr)
      : weights(&static_cast<const PanelMatrix&>(matrix)), bias(shift) {}
  explicit PanelLayer(const Linear& layer) : PanelLayer(*layer.weights, layer.bias.data) {}

  const PanelMatrix* weights = nullptr;
  const float* bias = nullptr;
};

// A convolution as an implicit matrix product. A plain product has one tap.
struct Product {
  std::int64_t weight_bytes() const {
    return layer.weights->bytes() + (up.weights != nullptr ? up.weights->bytes() : 0);
  }

  Prologue prologue;
  Tensor input;
  ConvShape shape;
  const Norm* norm = nullptr;       // Optional, for a plain product. It is applied to each row of the input.
  const int* input_rows = nullptr;  // Optional, for a plain product. The input's row for each output row.
  PanelLayer layer;
  PanelLayer up;  // Optional. Its product with the same input is the epilogue's gate. See `can_gate`.
  Epilogue epilogue;
  Tensor out;
};

// Whether the two may be a Product's `layer` and `up`.
inline bool can_gate(const Linear& layer, const Linear& up) {
  return PanelLayer(layer).weights->parts.size() == 1 && PanelLayer(up).weights->parts.size() == 1;
}

}  // namespace myna::cpu
