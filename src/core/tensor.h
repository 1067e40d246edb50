#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "core/memory.h"

namespace myna {

// A view of activations on a device: a row per token or frame, a column per channel. Only a back end reads `data`.
struct Tensor {
  float* data = nullptr;
  int rows = 0;
  int columns = 0;
  std::int64_t stride = 0;  // Floats from one row to the next.

  constexpr bool empty() const { return data == nullptr; }
  constexpr bool contiguous() const { return stride == columns; }
  constexpr float* row(int index) const { return data + index * stride; }

  constexpr Tensor slice_rows(int first, int count) const { return {row(first), count, columns, stride}; }
  constexpr Tensor slice_columns(int first, int count) const { return {data + first, rows, count, stride}; }

  // The rows `first`, `first + n` and so on, where n divides the number of rows.
  constexpr Tensor every_nth_row(int n, int first) const { return {row(first), rows / n, columns, stride * n}; }

  // The same values, which are contiguous, in rows of another length.
  Tensor reshaped(int width) const { return {data, static_cast<int>(rows * stride / width), width, width}; }

  // One row, as many. Only for reading.
  Tensor repeated(int count) const { return {data, count, columns, 0}; }

  template <int kParts>
  std::array<Tensor, kParts> split_columns() const {
    std::array<Tensor, kParts> parts;
    for (int i = 0; i < kParts; ++i) parts[i] = slice_columns(i * (columns / kParts), columns / kParts);
    return parts;
  }
};

// A tensor that owns its memory.
struct Buffer : Tensor {
  Memory memory;
};

// A view of records on a device, such as token ids or page numbers.
template <class T>
struct Table {
  T* data = nullptr;
  int size = 0;

  constexpr T& operator[](int index) const { return data[index]; }
  constexpr T* begin() const { return data; }
  constexpr T* end() const { return data + size; }
};

}  // namespace myna
