#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "ops/ops.h"

namespace myna {

// How a layer's input channels move together: the sum of x x^T over rows x, with no mean taken off. A row of weights
// with the error e gives its output the squared error e^T H e.
struct Covariance {
  float at(int i, int j) const { return lower[static_cast<std::size_t>(std::max(i, j)) * size + std::min(i, j)]; }

  int size = 0;
  std::int64_t rows = 0;
  std::vector<float> lower;  // [size, size], of which only the diagonal and what lies below it count.
};

class CovarianceSum {
 public:
  CovarianceSum(Ops& ops, int size) : ops_(&ops), sum_(ops.zeros(size, size)) {}

  void add(std::span<const float> rows);
  Covariance finish();

 private:
  void flush();

  Ops* ops_;
  Buffer sum_;
  std::int64_t rows_ = 0;
  std::vector<float> waiting_;  // Rows that are too few for an efficient product.
};

Linear pack_rows(Ops& ops, std::span<const float> values, int columns, Precision precision);

}  // namespace myna
