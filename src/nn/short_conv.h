#pragma once

#include "nn/decoder_stack.h"

namespace myna {

// LFM2's stand-in for attention: a causal convolution of a few taps, with a gate before it and one after.
struct ShortConv {
  void operator()(Ops& ops, const StackContext& context, Tensor x) const {
    const auto [input_gate, output_gate, input] = ops.project(x, {norm, in}).split_columns<3>();
    ops.multiply(input, input_gate);
    const Tensor mixed = ops.causal_conv(input, filter, Activation::none, {context.recurrent, state_offset});
    ops.multiply(mixed, output_gate);
    ops.add_linear(x, mixed, out);
  }

  Norm norm;
  Linear in;
  DepthwiseFilter filter;
  Linear out;
  int state_offset = 0;
};

}  // namespace myna
