#pragma once

#include "ops/cuda/kernels/kernel.cuh"
#include "ops/cuda/products/few_rows/few_rows.h"

// Which rows and weights a block of a product takes.
namespace myna::cuda {

struct Share {
  BandWeights weights, up;
  int first_row, rows;
};

struct Shares {
  constexpr bool routed() const { return routing.experts != nullptr; }
  constexpr bool gated() const { return up.data != nullptr || routing.up_experts != nullptr; }
  constexpr int rows_for_a_matrix() const { return routed() ? routing.rows_per_group : rows; }  // At most.
  constexpr int count(int rows_each) const { return routed() ? routing.groups.size : divide_up(rows, rows_each); }

  __device__ Share at(int index, int rows_each) const {
    if (!routed()) return {weights, up, index * rows_each, std::min(rows_each, rows - index * rows_each)};
    const ExpertGroup group = routing.groups[index];
    return {routing.experts[group.expert], gated() ? routing.up_experts[group.expert] : BandWeights(), group.first_row,
            group.rows};
  }

  __device__ int source(int row) const { return routing.sources == nullptr ? row : routing.sources[row]; }

  BandWeights weights, up;
  RoutedWeights routing;
  int rows = 0;  // Of the output.
};

void multiply_floats(Queue& queue, Tensor x, const Band& band, const Shares& shares, const Destination& to);

}  // namespace myna::cuda
