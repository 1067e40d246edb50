#pragma once

#include "ops/cuda/kernels/activations.cuh"
#include "ops/cuda/products/product.h"

// How the kernels of products read their input and write their output.
namespace myna::cuda {

__device__ inline float finished(const Destination& to, int row, int column, float sum) {
  if (to.bias != nullptr) sum += to.bias[column];
  if (!to.epilogue.addend.empty()) sum += to.epilogue.addend.row(row)[column];
  sum = activated(to.epilogue.activation, sum);
  if (!to.epilogue.gate.empty()) sum *= to.epilogue.gate.row(row)[column];
  if (!to.epilogue.residual.empty()) sum += to.epilogue.residual.row(row)[column];
  return sum;
}

// Drops the sums of a band's padding.
__device__ inline void store_sum(const Destination& to, const Band& band, int row, int output, float sum,
                                 float factor = 1) {
  if (row >= to.out.rows || output >= band.outputs) return;
  to.out.row(row)[band.first_output + output] = finished(to, row, band.first_output + output, sum) * factor;
}

// The divisions that place a row or a column of an UnfoldedInput are done once, and serve for many values.
struct UnfoldedRow {
  int sequence_start;  // A row of x.
  int position;        // Of its first tap in the sequence. Negative in the left padding.
  int length;          // Of the sequence.
};

struct UnfoldedColumn {
  int offset;   // From the first tap.
  int channel;  // Negative past the last tap.
};

// Rows past the last repeat it.
__device__ inline UnfoldedRow unfolded_row(const UnfoldedInput& input, int row) {
  row = std::min(row, input.rows - 1);
  const int length = input.x.rows / input.shape.batch;
  const int output_length = input.rows / input.shape.batch;
  return {row / output_length * length, row % output_length * input.shape.stride - input.shape.left_padding, length};
}

__device__ inline UnfoldedColumn unfolded_column(const UnfoldedInput& input, int column) {
  const int tap = column / input.x.columns;
  return {tap * input.shape.dilation, tap < input.shape.taps ? column % input.x.columns : -1};
}

// Not yet activated, so that a kernel can issue many loads before it needs one.
__device__ inline float raw_value(const UnfoldedInput& input, const UnfoldedRow& row, const UnfoldedColumn& column) {
  const int position = row.position + column.offset;
  const Tensor& history = input.prologue.history;
  if (column.channel < 0 || position >= row.length || (position < 0 && history.empty())) return 0;
  return (position < 0 ? history.row(history.rows + position)
                       : input.x.row(row.sequence_start + position))[column.channel];
}

__device__ inline float activated(const UnfoldedInput& input, const UnfoldedColumn& column, float raw) {
  return column.channel < 0 ? 0 : activated(input.prologue, column.channel, raw);
}

}  // namespace myna::cuda
