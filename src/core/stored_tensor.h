#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <numeric>
#include <span>
#include <vector>

#include "core/element_type.h"

namespace myna {

class ScaledTensor;

// A tensor as a model file holds it: a view of host bytes, which may start at any address.
struct StoredTensor {
  ElementType type = ElementType::f32;
  std::vector<std::int64_t> shape;  // Slowest dimension first, as in PyTorch. Empty for a scalar.
  std::span<const std::byte> bytes;

  // Set in place of `bytes` if the file keeps the tensor's codes and scales apart. formats/scaled_tensor.h reads it.
  std::shared_ptr<const ScaledTensor> scaled;

  std::int64_t size() const { return std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies()); }

  // Seen as a matrix, the first dimension counts the rows and all others make up a row.
  std::int64_t rows() const { return shape.empty() ? 1 : shape.front(); }
  std::int64_t columns() const { return size() / rows(); }
  const std::byte* row(std::int64_t index) const { return bytes.data() + index * byte_count(type, columns()); }
};

inline StoredTensor stored_floats(std::span<const float> values, std::vector<std::int64_t> shape) {
  return {.type = ElementType::f32, .shape = std::move(shape), .bytes = std::as_bytes(values)};
}

}  // namespace myna
