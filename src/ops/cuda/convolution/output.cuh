#pragma once

#include "ops/cuda/kernels/activations.cuh"
#include "ops/cuda/products/product.h"

// How the products of convolutions store their sums.
namespace myna::cuda {

// Evenly spaced rows, or outputs of a band. Those from `end` on do not exist.
struct Spacing {
  __device__ bool has(int i) const { return first + i * step < end; }
  __device__ int nearest(int i) const { return std::min(first + i * step, end - 1); }

  int first, step, end;
};

// A thread's sums, [rows, outputs]. Each part of the epilogue is applied to all of them before the next, so that its
// loads travel together. The loads of one sum after another would leave a long, narrow product waiting for memory.
template <int kRows, int kOutputs>
struct SumBatch {
  __device__ void store(const Destination& to, const Band& band) {
    const auto add = [](float sum, float term) { return sum + term; };
    combine({const_cast<float*>(to.bias)}, band, add);
    combine(to.epilogue.addend, band, add);
    if (to.epilogue.activation != Activation::none)
      each([&](int i, int j) { sums[i][j] = activated(to.epilogue.activation, sums[i][j]); });
    combine(to.epilogue.gate, band, [&](float sum, float gate) { return sum * as_gate(to.epilogue.activation, gate); });
    combine(to.epilogue.residual, band, add);
    each([&](int i, int j) {
      if (rows.has(i) && outputs.has(j)) cell(to.out, band, i, j) = sums[i][j];
    });
  }

  template <class Body>
  __device__ static void each(const Body& body) {
#pragma unroll
    for (int i = 0; i < kRows * kOutputs; ++i) body(i / kOutputs, i % kOutputs);
  }

  __device__ float& cell(Tensor tensor, const Band& band, int i, int j) const {
    return tensor.row(rows.nearest(i))[band.first_output + outputs.nearest(j)];
  }

  template <class Combine>
  __device__ void combine(Tensor operand, const Band& band, const Combine& combined) {
    if (!operand.empty()) each([&](int i, int j) { sums[i][j] = combined(sums[i][j], cell(operand, band, i, j)); });
  }

  Spacing rows, outputs;
  std::array<std::array<float, kOutputs>, kRows> sums{};
};

}  // namespace myna::cuda
