#include "ops/cpu/instance_norm.h"

#include <algorithm>
#include <cmath>

namespace myna::cpu {

// Tasks sum blocks of rows in floats, and the blocks are added in order, in doubles. Values are measured from the first
// row, so that a large mean does not swallow the variance.
void instance_norm(Processor& processor, Tensor x, Tensor target, float epsilon, Tensor out) {
  constexpr int kBlockRows = 256;
  const int blocks = divide_up(x.rows, kBlockRows);
  processor.hidden.reserve(blocks, 2 * sizeof(float) * x.columns);
  const auto sums = [&](int block) { return processor.hidden.at<float>(block); };
  const auto squares = [&](int block) { return sums(block) + x.columns; };
  processor.threads.for_each(blocks, [&](int block, int /*thread*/) {
    const int first = block * kBlockRows;
    processor.rows.sum_columns(x.slice_rows(first, std::min(kBlockRows, x.rows - first)), x.data, sums(block),
                               squares(block));
  });

  for (int i = 0; i < x.columns; ++i) {
    double sum = 0, square = 0;
    for (int block = 0; block < blocks; ++block) {
      sum += sums(block)[i];
      square += squares(block)[i];
    }
    const double mean = sum / x.rows;
    const double scale = target.row(0)[i] / std::sqrt(std::max(square / x.rows - mean * mean, 0.0) + epsilon);
    out.row(0)[i] = static_cast<float>(scale);
    out.row(1)[i] = static_cast<float>(target.row(1)[i] - (x.data[i] + mean) * scale);
  }
}

}  // namespace myna::cpu
