#pragma once

#include <cstddef>
#include <deque>
#include <span>
#include <string>
#include <vector>

#include "formats/model_file.h"

namespace myna {

// An ONNX file in which DequantizeLinear nodes scale integer weights, with those weights as floats and as PyTorch has
// them. A MatMul's weight has a row for each output, and is named after the bias that is added to its product. Those
// with no bias are "unbiased.0.weight", "unbiased.1.weight" and so on, in the graph's order.
class QuantizedOnnx {
 public:
  QuantizedOnnx(std::span<const std::byte> bytes, std::string name);  // The bytes outlive it.
  QuantizedOnnx(const QuantizedOnnx&) = delete;
  QuantizedOnnx& operator=(const QuantizedOnnx&) = delete;

  const ModelFile& file() const { return file_; }

 private:
  ModelFile file_;
  std::deque<std::vector<float>> values_;  // Of the tensors that were integers.
};

}  // namespace myna
