#pragma once

#include "ops/cpu/panel_matrix.h"

namespace myna::cpu {

// A convolution as an implicit matrix product. A plain product has one tap.
struct Product {
  Prologue prologue;
  Tensor input;
  ConvShape shape;
  const PanelMatrix* weights = nullptr;
  const float* bias = nullptr;
  Epilogue epilogue;
  Tensor out;
};

void multiply(Processor& processor, const Product& product);

}  // namespace myna::cpu
