#include "ops/cuda/instance_norm.h"

#include <algorithm>
#include <cmath>

#include "ops/cuda/kernels/each.cuh"

namespace myna::cuda {

// A thread sums every `parts`-th value of a column, and a second kernel adds the parts in order. Values are measured
// from the first row, so that a large mean does not swallow the variance.
void instance_norm(Queue& queue, Tensor x, Tensor target, float epsilon, Tensor out) {
  constexpr int kMostParts = 256;
  constexpr int kLeastPartRows = 16;
  const int parts = std::min(kMostParts, divide_up(x.rows, kLeastPartRows));
  Scratch scratch(queue);
  const Tensor sums = scratch.tensor(parts, x.columns);
  const Tensor squares = scratch.tensor(parts, x.columns);
  for_each(queue, parts, x.columns, [=] __device__(int part, int i) {
    float sum = 0, square = 0;
#pragma unroll 8
    for (int row = part; row < x.rows; row += parts) {
      const float value = x.row(row)[i] - x.data[i];
      sum += value;
      square += value * value;
    }
    sums.row(part)[i] = sum;
    squares.row(part)[i] = square;
  });
  for_each(queue, 1, x.columns, [=] __device__(int /*row*/, int i) {
    double sum = 0, square = 0;
#pragma unroll 8
    for (int part = 0; part < parts; ++part) {
      sum += sums.row(part)[i];
      square += squares.row(part)[i];
    }
    const double mean = sum / x.rows;
    const double scale = target.row(0)[i] / std::sqrt(std::max(square / x.rows - mean * mean, 0.0) + epsilon);
    out.row(0)[i] = static_cast<float>(scale);
    out.row(1)[i] = static_cast<float>(target.row(1)[i] - (x.data[i] + mean) * scale);
  });
}

}  // namespace myna::cuda
