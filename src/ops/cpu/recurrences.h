#pragma once

#include "ops/cpu/processor.h"

// Cuts the ops that carry a state from row to row into tasks for the kernels.
namespace myna::cpu {

void causal_conv(Processor& processor, Tensor x, const DepthwiseFilter& filter, Activation activation,
                 const RecurrentBatch& batch, Tensor out);
void selective_scan(const Processor& processor, Tensor x, Tensor steps, Tensor b_and_c, const StateSpace& space,
                    const RecurrentBatch& batch, Tensor out);
void rwkv(const Processor& processor, const RwkvInputs& inputs, const RwkvRule& rule, const RecurrentBatch& batch,
          Tensor out);
void delta_rule(const Processor& processor, Tensor qkv, Tensor gates, const DeltaRule& rule,
                const RecurrentBatch& batch, Tensor out);

}  // namespace myna::cpu
