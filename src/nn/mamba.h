#pragma once

#include <vector>

#include "nn/decoder_stack.h"

// Selective state space layers. In a sequence's state, the convolution's past rows come before the scan's values.
namespace myna {

// What both Mambas remember a sequence with.
struct SelectiveMemory {
  int past_floats() const { return (filter.taps.rows - 1) * filter.taps.columns; }
  int state_floats() const { return past_floats() + space.state_size * space.channels(); }

  Tensor convolve(Ops& ops, const StackContext& context, Tensor x) const {
    return ops.causal_conv(x, filter, Activation::silu, {context.recurrent, state_offset});
  }

  // Multiplies the scan's output by silu(gate). It overwrites `gate`.
  Tensor gated_scan(Ops& ops, const StackContext& context, Tensor x, Tensor steps, Tensor b_and_c, Tensor gate) const {
    const Tensor scanned =
        ops.selective_scan(x, steps, b_and_c, space, {context.recurrent, state_offset + past_floats()});
    ops.activate(gate, Activation::silu);
    ops.multiply(scanned, gate);
    return scanned;
  }

  DepthwiseFilter filter;
  StateSpace space;
  int state_offset = 0;
};

// arXiv 2312.00752. The steps, b and c are worked out from the convolution's output.
struct Mamba {
  void operator()(Ops& ops, const StackContext& context, Tensor x) const {
    const auto [input, gate] = ops.project(x, {norm, in}).split_columns<2>();
    const Tensor mixed = memory.convolve(ops, context, input);
    const Tensor selected = ops.linear(mixed, selection);
    const int rank = steps.weights->inputs, state_size = memory.space.state_size;
    const Tensor narrow_steps = selected.slice_columns(0, rank);
    const Tensor b_and_c = selected.slice_columns(rank, 2 * state_size);
    if (!step_norm.scale.empty()) {
      ops.rotate_heads(narrow_steps, rank, {}, &step_norm);
      ops.rotate_heads(b_and_c, state_size, {}, &b_and_c_norm);
    }
    ops.add_linear(x, memory.gated_scan(ops, context, mixed, ops.linear(narrow_steps, steps), b_and_c, gate), out);
  }

  Norm norm;
  Linear in;                     // The scan's input, then its gate.
  Linear selection;              // The steps in a low rank, then b, then c.
  Norm step_norm, b_and_c_norm;  // Only Falcon Mamba has them.
  Linear steps;
  SelectiveMemory memory;
  Linear out;
};

// arXiv 2405.21060. One product gives all that the scan needs, and a norm follows the gate.
struct Mamba2 {
  void operator()(Ops& ops, const StackContext& context, Tensor x) const {
    const int channels = memory.space.channels(), convolved = memory.filter.taps.columns;
    const Tensor joined = ops.project(x, {norm, in});
    const Tensor gate = joined.slice_columns(0, channels);
    const Tensor mixed = memory.convolve(ops, context, joined.slice_columns(channels, convolved));
    const Tensor steps = joined.slice_columns(channels + convolved, memory.space.heads);
    const Tensor b_and_c = mixed.slice_columns(channels, convolved - channels);
    const Tensor scanned = memory.gated_scan(ops, context, mixed.slice_columns(0, channels), steps, b_and_c, gate);

    const Tensor normalized = ops.temporary(x.rows, channels);
    const int size = channels / memory.space.groups;
    for (int group = 0; group < memory.space.groups; ++group) {
      ops.normalize(scanned.slice_columns(group * size, size), group_norms[group],
                    normalized.slice_columns(group * size, size));
    }
    ops.add_linear(x, normalized, out);
  }

  Norm norm;
  Linear in;  // The gate, the scan's input, b, c and the steps.
  SelectiveMemory memory;
  std::vector<Norm> group_norms;
  Linear out;
};

}  // namespace myna
