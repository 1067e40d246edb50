#pragma once

#include "ops/cuda/kernels/activations.cuh"
#include "ops/cuda/products/product.h"

// How the kernels of products read their input and write their output.
namespace myna::cuda {

__device__ inline float finished(const Destination& to, int row, int column, float sum) {
  if (to.bias != nullptr) sum += to.bias[column];
  if (!to.epilogue.addend.empty()) sum += to.epilogue.addend.row(row)[column];
  sum = activated(to.epilogue.activation, sum);
  if (!to.epilogue.gate.empty()) sum *= as_gate(to.epilogue.activation, to.epilogue.gate.row(row)[column]);
  if (!to.epilogue.residual.empty()) sum += to.epilogue.residual.row(row)[column];
  return sum;
}

// Drops the sums of a band's padding.
__device__ inline void store_sum(const Destination& to, const Band& band, int row, int output, float sum,
                                 float factor = 1) {
  if (row >= to.out.rows || output >= band.outputs) return;
  to.out.row(row)[band.first_output + output] = finished(to, row, band.first_output + output, sum) * factor;
}

}  // namespace myna::cuda
