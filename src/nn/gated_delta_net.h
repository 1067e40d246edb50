#pragma once

#include "nn/decoder_stack.h"

namespace myna {

// Attention whose memory has a fixed size (arXiv 2412.06464). In a sequence's state, the convolution's past rows come
// before the rule's matrices.
struct GatedDeltaNet {
  void operator()(Ops& ops, const StackContext& context, Tensor x) const {
    const Tensor normalized = ops.normalize(x, norm);
    const Tensor mixed =
        ops.causal_conv(ops.linear(normalized, qkv), filter, Activation::silu, {context.recurrent, state_offset});
    const RecurrentBatch matrices{context.recurrent, state_offset + (filter.taps.rows - 1) * filter.taps.columns};
    const Tensor recalled = ops.delta_rule(mixed, ops.linear(normalized, rule_gates), rule, matrices);
    ops.rotate_heads(recalled, rule.value_size, {}, &head_norm);
    ops.add_linear(x, ops.linear(normalized, output_gate, {.activation = Activation::silu, .gate = recalled}), out);
  }

  Norm norm;
  Linear qkv;
  DepthwiseFilter filter;
  Linear rule_gates;  // Write strengths, then decays.
  DeltaRule rule;
  Norm head_norm;
  Linear output_gate, out;
  int state_offset = 0;
};

}  // namespace myna
