#pragma once

#include <span>

#include "ops/cuda/products/product.h"

namespace myna::cuda {

// The rows that a convolution multiplies: for each row of its output, the activated channels of every tap.
struct UnfoldedInput {
  // These are of one sequence of the batch.
  constexpr int length() const { return x.rows / shape.batch; }
  constexpr int padded_length() const { return shape.left_padding + length() + shape.right_padding; }
  constexpr int output_length() const { return rows / shape.batch; }

  Prologue prologue;
  Tensor x;
  ConvShape shape;
  int rows = 0;
};

void multiply_unfolded(Queue& queue, Blas& blas, const UnfoldedInput& input, std::span<const Band> bands,
                       const Destination& to);

void apply_prologue(Queue& queue, const Prologue& prologue, Tensor x, Tensor out);

void depthwise_conv(Queue& queue, Tensor x, const DepthwiseFilter& filter, const ConvShape& shape, Tensor out);
void gathered_conv(Queue& queue, Tensor x, const DepthwiseFilter& filter, Table<const int> sources,
                   Activation activation, Tensor out);
void causal_conv(Queue& queue, Tensor x, const DepthwiseFilter& filter, Activation activation,
                 const RecurrentBatch& batch, Tensor out);

}  // namespace myna::cuda
