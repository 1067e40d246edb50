#include "quantize/calibration/feedback_plan.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "blocks/grid.h"
#include "core/transposed.h"

namespace myna {
namespace {

constexpr int kPanel = 64;  // Columns that are factored without a large product.

// Far above GPTQ's usual 1%: light damping does well on the calibration data's own kind, and badly on other text.
constexpr float kOwnDamping = 0.2F;     // Of a channel's own power.
constexpr float kCommonDamping = 0.7F;  // Of the median power.

// The most driven go first, while there are many columns left to make up for them. A file cannot store an order, so
// groups stay whole.
std::vector<int> rounding_order(const Covariance& covariance, int group) {
  std::vector<double> group_power(covariance.size / group);
  for (int i = 0; i < covariance.size; ++i) group_power[i / group] += covariance.at(i, i);
  std::vector<int> columns(covariance.size);
  std::iota(columns.begin(), columns.end(), 0);
  std::ranges::sort(columns, {},
                    [&](int i) { return std::tuple(-group_power[i / group], i / group, -covariance.at(i, i), i); });
  return columns;
}

// What to add to each channel's power. Other data has other correlations, and few rows show false ones, so this trusts
// them less. It also keeps weights near their values in channels that the data never drove.
std::vector<float> damping_of(const Covariance& covariance) {
  std::vector<float> powers(covariance.size);
  for (int i = 0; i < covariance.size; ++i) powers[i] = covariance.at(i, i);
  std::vector<float> sorted = powers;
  std::ranges::sort(sorted);
  const float typical = std::max({sorted[sorted.size() / 2], sorted.back() * 1e-9F, 1e-20F});
  const float scarcity = static_cast<float>(covariance.size) / static_cast<float>(covariance.rows + 1);
  for (float& power : powers)
    power = (kOwnDamping + scarcity * scarcity / 4) * power + (kCommonDamping + scarcity / 2) * typical;
  return powers;
}

// Cholesky's method on the columns from `first` on, from which all earlier columns have been taken. `columns` is
// [count, rows], so that the long loops run down a column. No pivot is truly below its damping, so a lower one is a
// rounding error.
MYNA_VECTORIZED void factor_panel(std::span<float> columns, int count, std::span<const float> damping) {
  const std::size_t rows = columns.size() / count;
  for (int k = 0; k < count; ++k) {
    float* column = &columns[k * rows];
    for (int j = 0; j < k; ++j) {
      const float* earlier = &columns[j * rows];
      const float share = earlier[k];
#pragma omp simd
      for (std::size_t row = k; row < rows; ++row) column[row] -= earlier[row] * share;
    }
    const float pivot = column[k] = std::sqrt(std::max(column[k], damping[k]));
#pragma omp simd
    for (std::size_t row = k + 1; row < rows; ++row) column[row] /= pivot;
  }
}

// Replaces the lower triangle of `matrix` by C, where the matrix is C C^T.
void factor(Ops& ops, std::vector<float>& matrix, int size, std::span<const float> damping) {
  const Buffer all = ops.constant(matrix, size);
  for (int first = 0; first < size; first += kPanel) {
    const ScratchScope scratch(ops);
    const int count = std::min(kPanel, size - first);
    const Tensor below = all.slice_rows(first, size - first);
    if (first > 0) {
      std::vector<float> done = ops.download(below.slice_rows(0, count).slice_columns(0, first));
      for (float& value : done) value = -value;
      ops.add_linear(below.slice_columns(first, count), below.slice_columns(0, first),
                     pack_rows(ops, done, first, Precision::f32));
    }
    std::vector<float> panel = transposed(ops.download(below.slice_columns(first, count)), below.rows);
    factor_panel(panel, count, damping.subspan(first));
    ops.copy(ops.upload(transposed(panel, count), count), below.slice_columns(first, count));
  }
  ops.download(all, matrix);
}

}  // namespace

// With the columns in reverse order, M D^(1/2) is the usual lower factor.
FeedbackPlan::FeedbackPlan(Ops& ops, const Covariance& covariance, int group)
    : columns(rounding_order(covariance, group)), weights(size()), coupling(covariance.lower.size()) {
  const std::size_t n = size();
  const std::vector<float> by_column = damping_of(covariance);
  const float unit = std::ranges::min(by_column);
  const std::vector<int> reversed(columns.rbegin(), columns.rend());
  std::vector<float> damping(n);
  for (std::size_t i = 0; i < n; ++i) {
    for (std::size_t j = 0; j <= i; ++j) coupling[i * n + j] = covariance.at(reversed[i], reversed[j]) / unit;
    damping[i] = by_column[reversed[i]] / unit;
    coupling[i * n + i] += damping[i];
  }
  factor(ops, coupling, size(), damping);
  std::ranges::reverse(coupling);

  for (std::size_t k = 0; k < n; ++k) weights[k] = coupling[k * n + k];
  for (std::size_t j = 0; j < n; ++j) {
    for (std::size_t k = j; k < n; ++k) coupling[j * n + k] /= weights[k];
  }
  for (float& weight : weights) weight *= weight;
}

}  // namespace myna
