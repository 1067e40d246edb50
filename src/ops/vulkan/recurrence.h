#pragma once

#include "ops/vulkan/driver/queue.h"

namespace myna::vulkan {

void causal_conv(Queue& queue, Tensor x, const DepthwiseFilter& filter, Activation activation,
                 const RecurrentBatch& batch, Tensor out);
void delta_rule(Queue& queue, Tensor qkv, Tensor gates, const DeltaRule& rule, const RecurrentBatch& batch, Tensor out);
void selective_scan(Queue& queue, Tensor x, Tensor steps, Tensor b_and_c, const StateSpace& space,
                    const RecurrentBatch& batch, Tensor out);
void rwkv(Queue& queue, const RwkvInputs& inputs, const RwkvRule& rule, const RecurrentBatch& batch, Tensor out);
void lstm(Queue& queue, Tensor gates, const PackedMatrix& recurrent, Tensor state, Tensor out);

}  // namespace myna::vulkan
