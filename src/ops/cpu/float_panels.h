#pragma once

#include <algorithm>
#include <cstddef>

#include "ops/cpu/processor.h"

namespace myna::cpu {

// Activations laid out as a float matrix's panels, so that the product kernel can multiply by them. The caller owns
// `data`.
struct FloatPanels {
  FloatPanels(const Processor& processor, int outputs, int inputs)
      : layout{.width = processor.products.panel_width, .depth = inputs}, outputs(outputs) {}

  std::size_t bytes() const { return divide_up(outputs, layout.width) * layout.bytes(layout.depth); }

  float& at(int output, int input) const {
    return data[(output / layout.width * layout.depth + input) * layout.width + output % layout.width];
  }

  // Fills the panels from [inputs, outputs]. Unused lanes become zeros, because stale bytes may be slow floats.
  void fill_by_input(Tensor x) const {
    for (int first = 0; first < outputs; first += layout.width) {
      const int count = std::min(layout.width, outputs - first);
      float* line = &at(first, 0);
      for (int input = 0; input < layout.depth; ++input, line += layout.width)
        std::fill_n(std::copy_n(x.row(input) + first, count, line), layout.width - count, 0.0F);
    }
  }

  // The same from [outputs, inputs].
  void fill_by_output(Tensor x) const {
    for (int output = 0; output < round_up(outputs, layout.width); ++output) {
      float* lane = &at(output, 0);
      for (int input = 0; input < layout.depth; ++input)
        lane[input * layout.width] = output < outputs ? x.row(output)[input] : 0;
    }
  }

  // Multiplies x by as many outputs as `out` has columns, from `first_output`, which starts a panel.
  void multiply(const Processor& processor, Tensor x, Tensor out, int first_output = 0) const {
    for (int first = 0; first < out.columns; first += layout.width) {
      processor.products.multiply(
          {.rows = {reinterpret_cast<const std::byte*>(x.data), x.stride * sizeof(float), x.rows},
           .layout = &layout,
           .panel = reinterpret_cast<const std::byte*>(&at(first_output + first, 0)),
           .out = out.slice_columns(first, std::min(layout.width, out.columns - first))});
    }
  }

  PanelLayout layout;
  int outputs;
  float* data = nullptr;
};

}  // namespace myna::cpu
