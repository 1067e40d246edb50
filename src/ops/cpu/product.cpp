#include "ops/cpu/product.h"

#include <algorithm>

namespace myna::cpu {
namespace {

constexpr int kMaxRows = PanelProduct::kMaxRows;

Tensor corner(Tensor x, int row, int column) {
  return x.empty() ? x : Tensor{x.row(row) + column, x.rows - row, x.columns - column, x.stride};
}

// The product with one part of the matrix.
class PanelsProduct {
 public:
  PanelsProduct(Processor& processor, const Product& product, const Panels& panels)
      : processor_(processor),
        product_(product),
        panels_(panels),
        layout_(panels.layout),
        stride_(prepared_row_bytes(layout_)),
        rows_(product.out.rows),
        threads_(processor.threads.size()) {}

  void run() {
    processor_.floats.reserve(threads_, layout_.depth * sizeof(float));
    if (rows_ >= threads_ * kMaxRows || (rows_ > kMaxRows && panels_.count() < threads_)) {
      share_out_rows();
    } else {
      share_out_panels();
    }
  }

 private:
  // Whole tiles, in blocks of equal size whose number is a multiple of `multiple`.
  int block_rows(int multiple) const {
    const int blocks = round_up(divide_up(rows_, kMaxRows), multiple);
    return round_up(divide_up(rows_, blocks), processor_.products.tile_rows);
  }

  // Many rows: a thread prepares a block of them, which stays in its cache while all the panels pass by.
  void share_out_rows() {
    const int block = block_rows(threads_);
    processor_.prepared.reserve(threads_, block * stride_);
    processor_.threads.for_each(divide_up(rows_, block), [&](int task, int thread) {
      const int first = task * block;
      const PreparedRows rows{processor_.prepared.at(thread), stride_, std::min(block, rows_ - first)};
      for (int i = 0; i < rows.count; ++i) prepare(first + i, thread, processor_.prepared.at(thread) + i * stride_);
      for (int panel = 0; panel < panels_.count(); ++panel) multiply(rows, first, panel);
    });
  }

  // Few rows: reading the weights is the cost, so each panel is read once, in long runs.
  void share_out_panels() {
    processor_.prepared.reserve(rows_, stride_);
    processor_.for_each_row(rows_, layout_.depth,
                            [&](int row, int thread) { prepare(row, thread, processor_.prepared.at(row)); });
    const PreparedRows rows{processor_.prepared.at(0), stride_, rows_};
    const int block = block_rows(1);
    const int tasks = task_count();
    processor_.threads.for_each(tasks, [&](int task, int /*thread*/) {
      for (int panel = task * panels_.count() / tasks; panel < (task + 1) * panels_.count() / tasks; ++panel) {
        for (int first = 0; first < rows_; first += block) {
          multiply(rows.slice(first, std::min(block, rows_ - first)), first, panel);
        }
      }
    });
  }

  int task_count() const {
    constexpr std::size_t kTaskBytes = std::size_t{512} << 10;
    const std::size_t weights = static_cast<std::size_t>(panels_.outputs) * layout_.depth;
    if (weights * rows_ <= 4 * Processor::kTaskValues) return 1;
    const auto wanted = static_cast<int>(divide_up(weights, kTaskBytes));
    return std::min(panels_.count(), round_up(std::min(wanted, 16 * threads_), threads_));
  }

  // Lays an output row's taps end to end, with zeros for the padding.
  void gather(int row, float* to) const {
    const ConvShape& shape = product_.shape;
    const int length = product_.input.rows / shape.batch;
    const int output_length = rows_ / shape.batch;
    const Tensor sequence = product_.input.slice_rows(row / output_length * length, length);
    const int first = row % output_length * shape.stride - shape.left_padding;
    const int channels = sequence.columns;
    std::fill(to + product_.weights->inputs, to + layout_.depth, 0.0F);
    if (shape.dilation == 1 && sequence.contiguous() && first >= 0 && first + shape.taps <= length) {
      std::copy_n(sequence.row(first), shape.taps * channels, to);
      return;
    }
    for (int tap = 0; tap < shape.taps; ++tap, to += channels) {
      const int source = first + tap * shape.dilation;
      if (source >= 0 && source < length) {
        std::copy_n(sequence.row(source), channels, to);
      } else {
        std::fill_n(to, channels, 0.0F);
      }
    }
  }

  void prepare(int row, int thread, std::byte* to) const {
    if (layout_.kind == PanelKind::floats) return gather(row, reinterpret_cast<float*>(to));
    const bool ready = product_.shape == ConvShape{} && layout_.depth == product_.input.columns;
    float* values = ready ? product_.input.row(row) : processor_.floats.at<float>(thread);
    if (!ready) gather(row, values);
    const int max_code = fills_bytes(layout_.form) ? processor_.products.max_code_for_bytes : 127;
    processor_.rows.quantize(values, layout_.depth, layout_.form, max_code, to);
  }

  void multiply(const PreparedRows& rows, int first_row, int panel) const {
    const int column = panels_.first_output + panel * layout_.width;
    const int columns = std::min(layout_.width, panels_.outputs - panel * layout_.width);
    const Epilogue& epilogue = product_.epilogue;
    processor_.products.multiply({
        .rows = rows,
        .layout = &layout_,
        .panel = panels_.panel(panel),
        .bias = product_.bias != nullptr ? product_.bias + column : nullptr,
        .epilogue = {epilogue.activation, corner(epilogue.gate, first_row, column),
                     corner(epilogue.residual, first_row, column), corner(epilogue.addend, first_row, column)},
        .out = product_.out.slice_rows(first_row, rows.count).slice_columns(column, columns),
    });
  }

  Processor& processor_;
  const Product& product_;
  const Panels& panels_;
  const PanelLayout& layout_;
  std::size_t stride_;
  int rows_;
  int threads_;
};

}  // namespace

void multiply(Processor& processor, const Product& product) {
  for (const Panels& panels : product.weights->parts) PanelsProduct(processor, product, panels).run();
}

}  // namespace myna::cpu
