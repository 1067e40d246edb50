#include "ops/cpu/product.h"

#include <algorithm>

#include "ops/cpu/product_input.h"
#include "ops/cpu/winograd.h"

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
        input_(processor, product, layout_),
        rows_(product.out.rows),
        threads_(processor.threads.size()) {}

  void run() {
    if (rows_ >= threads_ * kMaxRows || (rows_ > kMaxRows && panels_.count() < threads_)) {
      share_out_rows();
    } else {
      share_out_panels();
    }
  }

 private:
  // Whole tiles, in blocks of equal size whose number is a multiple of `multiple`.
  int block_rows(int rows, int most, int multiple = 1) const {
    const int blocks = round_up(divide_up(rows, most), multiple);
    return round_up(divide_up(rows, blocks), processor_.products.tile_rows);
  }

  // Many rows: a thread prepares a block of them, which stays in its cache while all the panels pass by. Where taps
  // reach into the next block, longer ones prepare less twice.
  void share_out_rows() {
    const int block = block_rows(rows_, input_.shares_taps() ? 4 * kMaxRows : kMaxRows, threads_);
    processor_.prepared.reserve(threads_, input_.lines(block) * input_.line_bytes());
    processor_.threads.for_each(divide_up(rows_, block), [&](int task, int thread) {
      const int first = task * block;
      const int count = std::min(block, rows_ - first);
      std::byte* lines = processor_.prepared.at(thread);
      for (int line = 0; line < input_.lines(count); ++line) input_.prepare(first, line, thread, lines);
      for (int panel = 0; panel < panels_.count(); ++panel) multiply(input_.rows(lines, count), first, panel);
    });
  }

  // Few rows: reading the weights is the cost, so each panel is read once, in long runs.
  void share_out_panels() {
    processor_.prepared.reserve(1, input_.lines(rows_) * input_.line_bytes());
    std::byte* lines = processor_.prepared.at(0);
    processor_.for_each_row(input_.lines(rows_), input_.line_inputs(),
                            [&](int line, int thread) { input_.prepare(0, line, thread, lines); });
    const int tasks = task_count();
    processor_.threads.for_each(tasks, [&](int task, int /*thread*/) {
      for (int panel = task * panels_.count() / tasks; panel < (task + 1) * panels_.count() / tasks; ++panel) {
        multiply(input_.rows(lines, rows_), 0, panel);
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

  void multiply(const PreparedRows& rows, int first_row, int panel) const {
    const int block = block_rows(rows.count, kMaxRows);
    for (int first = 0; first < rows.count; first += block) {
      multiply_block(rows.slice(first, std::min(block, rows.count - first)), first_row + first, panel);
    }
  }

  void multiply_block(const PreparedRows& rows, int first_row, int panel) const {
    const int column = panels_.first_output + panel * layout_.width;
    const int columns = std::min(layout_.width, panels_.outputs - panel * layout_.width);
    const Epilogue& epilogue = product_.epilogue;
    const PanelProduct block{
        .rows = rows,
        .layout = &layout_,
        .panel = panels_.panel(panel),
        .bias = product_.bias != nullptr ? product_.bias + column : nullptr,
        .epilogue = {epilogue.activation, corner(epilogue.gate, first_row, column),
                     corner(epilogue.residual, first_row, column), corner(epilogue.addend, first_row, column)},
        .out = product_.out.slice_rows(first_row, rows.count).slice_columns(column, columns),
    };
    if (suits_winograd(processor_.target, block)) return multiply_by_winograd(block, processor_.products);
    processor_.products.multiply(block);
  }

  Processor& processor_;
  const Product& product_;
  const Panels& panels_;
  const PanelLayout& layout_;
  ProductInput input_;
  int rows_;
  int threads_;
};

}  // namespace

void multiply(Processor& processor, const Product& product) {
  for (const Panels& panels : product.weights->parts) PanelsProduct(processor, product, panels).run();
}

}  // namespace myna::cpu
