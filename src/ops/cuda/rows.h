#pragma once

#include "ops/cuda/driver/queue.h"
#include "ops/operands.h"

// The ops that take each row by itself.
namespace myna::cuda {

void copy(Queue& queue, Tensor from, Tensor to);
void gather_rows(Queue& queue, Tensor x, Table<const int> rows, Tensor out);
void pool(Queue& queue, Tensor x, Table<const RowRange> ranges, Statistic statistic, Tensor out);
void add(Queue& queue, Tensor x, Tensor addend);
void multiply(Queue& queue, Tensor x, Tensor factors);
void scale(Queue& queue, Tensor x, float factor);
void activate(Queue& queue, Tensor x, Activation activation);
void normalize(Queue& queue, Tensor x, const Norm& norm, Tensor out);
void softmax(Queue& queue, Tensor x);
void power(Queue& queue, Tensor complex, bool root, Tensor out);
void rotary_angles(Queue& queue, const Rotary& rotary, Table<const int> positions, Tensor out);

}  // namespace myna::cuda
