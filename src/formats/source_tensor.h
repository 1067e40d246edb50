#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "core/stored_tensor.h"

namespace myna {

// A tensor with the name, shape and layout that it is written in. Its values are worked out as they are read.
struct SourceTensor {
  // Fills `values` with whole rows. Any number of threads may call it at once, and it never throws.
  using Reader = std::function<void(std::int64_t first_row, std::span<float> values)>;

  // A row is the last dimension, so the rows of stacked experts follow each other.
  std::int64_t columns() const { return shape.empty() ? 1 : shape.back(); }
  std::int64_t rows() const { return size() / columns(); }
  std::int64_t size() const { return StoredTensor{.shape = shape}.size(); }
  std::vector<float> values() const;

  // Whether writing it in this type only repeats the source. MXFP4's codes can be told from their values.
  bool is_copied_as(ElementType written) const {
    return written == type && (!unchanged.empty() || type == ElementType::mxfp4);
  }

  std::string name;
  std::vector<std::int64_t> shape;  // Slowest dimension first.
  Reader read;
  ElementType type = ElementType::f32;  // What it is written as, unless it is roundable.
  bool is_roundable = false;
  std::span<const std::byte> unchanged;  // Its bytes in `type`, if the source holds them as they are written.
  std::vector<int> column_places;        // Where each of the source's columns has gone, if they were moved.
};

// The bytes of `stored` outlive these two. Only a floating-point matrix can be transposed.
SourceTensor stored_source(std::string name, const StoredTensor& stored);
SourceTensor transposed_source(std::string name, const StoredTensor& stored);

SourceTensor computed_source(std::string name, std::vector<float> values, std::vector<std::int64_t> shape);

// The rest derive one tensor from others, and keep the name of the first.

using IndexMap = std::function<int(int index)>;

// Row i is the tensor's row `from(i)`.
SourceTensor picked_rows(const SourceTensor& tensor, std::vector<std::int64_t> shape, IndexMap from);

// Row or column i goes to the place `to(i)`. The outputs of a vector are its values, and those of a matrix its rows.
SourceTensor moved_columns(const SourceTensor& tensor, const IndexMap& to);
SourceTensor moved_outputs(const SourceTensor& tensor, const IndexMap& to);

SourceTensor changed_values(const SourceTensor& tensor, std::function<float(float)> change);
SourceTensor stacked(std::vector<SourceTensor> matrices);                   // Of one shape.
SourceTensor sum(const SourceTensor& tensor, const SourceTensor& addend);   // Of one shape.
SourceTensor product(const SourceTensor& left, const SourceTensor& right);  // `right` has few rows.

}  // namespace myna
