#include "ops/cpu/product_input.h"

#include <algorithm>

namespace myna::cpu {
namespace {

// Groups of 8-bit codes may span taps, and very short taps would cost more in loops than they save.
bool can_share_taps(const Product& product, const PanelLayout& layout) {
  return !layout.has_bytes() && product.shape.taps > 1 && product.shape.batch == 1 &&
         product.input.columns % kShortPadding == 0;
}

bool does_nothing(const Prologue& prologue) {
  return prologue.activation == InputActivation::none && prologue.affine.empty();
}

void move_to(const float* values, int count, float* to) {
  if (values != to) std::copy_n(values, count, to);
}

}  // namespace

const float* read_padded_row(const Processor& processor, const Product& product, Tensor sequence, int position,
                             float* room) {
  const Prologue& prologue = product.prologue;
  const int index = position - product.shape.left_padding;
  if (index >= sequence.rows || (index < 0 && prologue.history.empty())) {
    std::fill_n(room, sequence.columns, 0.0F);
    return room;
  }
  const float* values = index < 0 ? prologue.history.row(position) : sequence.row(index);
  if (does_nothing(prologue)) return values;
  processor.rows.activate_input(prologue, values, sequence.columns, room);
  return room;
}

ProductInput::ProductInput(const Processor& processor, const Product& product, const PanelLayout& layout)
    : processor_(processor),
      product_(product),
      layout_(layout),
      shares_taps_(can_share_taps(product, layout)),
      line_bytes_(prepared_row_bytes(layout, line_inputs())) {}

bool ProductInput::serves(const PanelLayout& other) const {
  if (layout_.has_bytes())
    return other.has_bytes() && other.depth == layout_.depth && other.rounding == layout_.rounding;
  return other.kind == layout_.kind;
}

int ProductInput::lines(int rows) const {
  return shares_taps_ ? (rows - 1) * product_.shape.stride + product_.shape.lookback() + 1 : rows;
}

PreparedRows ProductInput::rows(const std::byte* lines, int count) const {
  const ConvShape& shape = product_.shape;
  if (!shares_taps_) return {lines, line_bytes_, count};
  return {lines, shape.stride * line_bytes_, count, shape.taps, shape.dilation * line_bytes_};
}

// This and the next return `room` unless the input already holds the values.
const float* ProductInput::read_plain_row(int row, float* room) const {
  const int columns = product_.input.columns;
  const float* values = product_.input.row(product_.input_rows != nullptr ? product_.input_rows[row] : row);
  if (product_.norm != nullptr) {
    processor_.rows.normalize(values, *product_.norm, room);
  } else if (layout_.depth == columns) {
    return values;
  } else {
    std::copy_n(values, columns, room);
  }
  std::fill(room + columns, room + layout_.depth, 0.0F);
  return room;
}

const float* ProductInput::read_taps(int row, float* room) const {
  const ConvShape& shape = product_.shape;
  if (product_.norm != nullptr || product_.input_rows != nullptr) return read_plain_row(row, room);
  const int length = product_.input.rows / shape.batch;
  const int output_length = product_.out.rows / shape.batch;
  const Tensor sequence = product_.input.slice_rows(row / output_length * length, length);
  const int position = row % output_length * shape.stride;
  const int first = position - shape.left_padding;
  const int channels = sequence.columns;
  const bool adjacent = shape.taps == 1 || (shape.dilation == 1 && sequence.contiguous());
  if (adjacent && first >= 0 && first + shape.taps <= length && does_nothing(product_.prologue)) {
    if (layout_.depth == shape.taps * channels) return sequence.row(first);
    std::copy_n(sequence.row(first), shape.taps * channels, room);
  } else {
    for (int tap = 0; tap < shape.taps; ++tap) {
      float* to = room + tap * channels;
      move_to(read_padded_row(processor_, product_, sequence, position + tap * shape.dilation, to), channels, to);
    }
  }
  std::fill(room + shape.taps * channels, room + layout_.depth, 0.0F);
  return room;
}

void ProductInput::prepare(int first_row, int line, float* room, std::byte* lines) const {
  std::byte* to = lines + line * line_bytes_;
  if (layout_.kind == PanelKind::floats) room = reinterpret_cast<float*>(to);
  const float* values = shares_taps_ ? read_padded_row(processor_, product_, product_.input,
                                                       first_row * product_.shape.stride + line, room)
                                     : read_taps(first_row + line, room);
  if (layout_.kind == PanelKind::floats) return move_to(values, line_inputs(), room);
  if (layout_.kind == PanelKind::shorts) return processor_.rows.round_to_shorts(values, line_inputs(), to);
  if (layout_.kind == PanelKind::pairs) return processor_.rows.from_floats(layout_.type, values, line_inputs(), to);
  processor_.rows.quantize(values, layout_.depth, layout_.rounding, to);
}

}  // namespace myna::cpu
