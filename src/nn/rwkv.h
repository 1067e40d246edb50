#pragma once

#include <array>
#include <optional>

#include "nn/decoder_stack.h"

// The two halves of a block of RWKV 7 (arXiv 2503.14456).
namespace myna {

// Blends each channel with its value at the token before, which is a convolution of two taps.
struct TokenShift {
  Tensor operator()(Ops& ops, const StackContext& context, Tensor x) const {
    return ops.causal_conv(x, blend, Activation::none, {context.recurrent, state_offset});
  }

  DepthwiseFilter blend;
  int state_offset = 0;
};

// up(activation(down(x))), through few channels.
struct Bottleneck {
  Tensor operator()(Ops& ops, Tensor x, const Epilogue& epilogue = {}) const {
    return ops.linear(ops.linear(x, down, {.activation = activation}), up, epilogue);
  }

  Linear down;
  Activation activation = Activation::none;
  Linear up;
};

// It takes the place of attention. The stack carries the first layer's values, which every later layer blends with its
// own.
struct TimeMix {
  void operator()(Ops& ops, const StackContext& context, Tensor x) const {
    const Tensor normalized = ops.normalize(x, norm);
    const auto shifted = [&](const TokenShift& shift) { return shift(ops, context, normalized); };
    const auto& [for_receptance, for_decay, for_key, for_value, for_rate, for_gate] = shifts;
    const RwkvInputs inputs{.receptances = ops.linear(shifted(for_receptance), receptance),
                            .keys = ops.linear(shifted(for_key), key),
                            .values = blended_values(ops, shifted(for_value), context.carried),
                            .decays = decay(ops, shifted(for_decay)),
                            .rates = rate(ops, shifted(for_rate))};
    const Tensor recalled = ops.rwkv(inputs, rule, {context.recurrent, state_offset});
    ops.add_linear(x, gate(ops, shifted(for_gate), {.gate = recalled}), out);
  }

  // own + sigmoid(first_share(x)) (first - own)
  Tensor blended_values(Ops& ops, Tensor x, Tensor first) const {
    const Tensor own = ops.linear(x, value);
    if (!first_share) {
      ops.copy(own, first);
      return own;
    }
    const Tensor difference = ops.temporary(own.rows, own.columns);
    ops.copy(own, difference);
    ops.scale(difference, -1);
    ops.add(difference, first);
    return (*first_share)(ops, x, {.activation = Activation::sigmoid, .gate = difference, .residual = own});
  }

  Norm norm;
  std::array<TokenShift, 6> shifts;
  Linear receptance, key, value;
  Bottleneck decay, rate, gate;
  std::optional<Bottleneck> first_share;  // The first layer has none.
  RwkvRule rule;
  Linear out;
  int state_offset = 0;
};

struct ChannelMix {
  void operator()(Ops& ops, const StackContext& context, Tensor x) const {
    const Tensor shifted = shift(ops, context, ops.normalize(x, norm));
    ops.add_linear(x, ops.linear(shifted, up, {.activation = Activation::relu_squared}), down);
  }

  Norm norm;
  TokenShift shift;
  Linear up, down;
};

}  // namespace myna
