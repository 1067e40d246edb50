#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

namespace myna {

// [columns, rows] from the first `columns` of `rows` rows that lie `stride` apart.
inline std::vector<float> transposed(const float* matrix, std::size_t rows, std::size_t columns, std::size_t stride) {
  constexpr std::size_t kBand = 16;  // Rows that are read together, so that whole cache lines are written.
  std::vector<float> turned(rows * columns);
  for (std::size_t first = 0; first < rows; first += kBand) {
    for (std::size_t column = 0; column < columns; ++column) {
      for (std::size_t row = first; row < std::min(first + kBand, rows); ++row)
        turned[column * rows + row] = matrix[row * stride + column];
    }
  }
  return turned;
}

inline std::vector<float> transposed(std::span<const float> matrix, std::size_t rows) {
  return transposed(matrix.data(), rows, matrix.size() / rows, matrix.size() / rows);
}

}  // namespace myna
