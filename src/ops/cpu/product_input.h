#pragma once

#include <cstddef>

#include "ops/cpu/product.h"

namespace myna::cpu {

// The activated row at `position`, which counts the left padding. It returns `room` unless the input holds the values.
const float* read_padded_row(const Processor& processor, const Product& product, Tensor sequence, int position,
                             float* room);

// Turns a product's input into what panels multiply: padded, normalised or activated, and rounded, in lines.
//
// A line is usually all of one output row's taps, end to end. Where the kernel can read taps apart, it is one input
// row instead, which is prepared once however many outputs need it.
class ProductInput {
 public:
  ProductInput(const Processor& processor, const Product& product, const PanelLayout& layout);

  bool shares_taps() const { return shares_taps_; }
  int line_inputs() const { return shares_taps_ ? product_.input.columns : layout_.depth; }
  std::size_t line_bytes() const { return line_bytes_; }

  // Whether panels of another layout can multiply the same lines.
  bool serves(const PanelLayout& other) const;

  // For so many consecutive output rows.
  int lines(int rows) const;
  PreparedRows rows(const std::byte* lines, int count) const;

  // Writes one of the `lines` for the output rows from `first_row` on. `room` holds `line_inputs()` floats.
  void prepare(int first_row, int line, float* room, std::byte* lines) const;

 private:
  const float* read_plain_row(int row, float* room) const;
  const float* read_taps(int row, float* room) const;

  const Processor& processor_;
  const Product& product_;
  const PanelLayout& layout_;
  bool shares_taps_;
  std::size_t line_bytes_;
};

}  // namespace myna::cpu
