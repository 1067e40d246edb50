#pragma once

#include "ops/cuda/driver/queue.h"
#include "ops/cuda/products/matrix.h"

// The ops that carry a state from row to row.
namespace myna::cuda {

inline constexpr int kWidestLstm = 1024;

void selective_scan(Queue& queue, Tensor x, Tensor steps, Tensor b_and_c, const StateSpace& space,
                    const RecurrentBatch& batch, Tensor out);
void rwkv(Queue& queue, const RwkvInputs& inputs, const RwkvRule& rule, const RecurrentBatch& batch, Tensor out);
void delta_rule(Queue& queue, Tensor qkv, Tensor gates, const DeltaRule& rule, const RecurrentBatch& batch, Tensor out);

void lstm(Queue& queue, Tensor gates, const Band& recurrent, Tensor state, Tensor out);  // The band is of floats.
void lstm_step(Queue& queue, Tensor gates, Tensor cells, Tensor out);

}  // namespace myna::cuda
