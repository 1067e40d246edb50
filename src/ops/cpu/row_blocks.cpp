#include "ops/cpu/row_blocks.h"

#include <algorithm>
#include <optional>

#include "ops/cpu/product_input.h"
#include "ops/cpu/product_tile.h"

namespace myna::cpu {
namespace {

// The working memory that a thread needs for a block of rows.
struct Room {
  void include(const Processor& processor, const Product& product, int rows) {
    for (const PanelMatrix* matrix : {product.layer.weights, product.up.weights}) {
      if (matrix == nullptr) continue;
      for (const Panels& panels : matrix->parts) {
        const ProductInput input(processor, product, panels.layout);
        line_floats = std::max(line_floats, input.line_inputs());
        lines_bytes = std::max(lines_bytes, input.lines(rows) * input.line_bytes());
      }
    }
  }

  void reserve(Processor& processor) const {
    processor.floats.reserve(processor.threads.size(), line_floats * sizeof(float));
    processor.prepared.reserve(2 * processor.threads.size(), lines_bytes);  // A gate may need lines of its own.
  }

  int line_floats = 0;
  std::size_t lines_bytes = 0;
};

PreparedRows prepare_block(const ProductInput& input, RowRange block, float* room, std::byte* lines) {
  for (int line = 0; line < input.lines(block.rows); ++line) input.prepare(block.first_row, line, room, lines);
  return input.rows(lines, block.rows);
}

void multiply_block(const Processor& processor, const Product& product, RowRange block, int thread) {
  auto* room = processor.floats.at<float>(thread);
  std::optional<ProductInput> input;
  PreparedRows rows;
  for (const Panels& panels : product.layer.weights->parts) {
    if (!input || !input->serves(panels.layout))
      rows = prepare_block(input.emplace(processor, product, panels.layout), block, room,
                           processor.prepared.at(2 * thread));
    PreparedPart up;
    if (product.up.weights != nullptr) {
      up = {&product.up.weights->parts.front(), rows};
      if (!input->serves(up.panels->layout))
        up.rows =
            prepare_block({processor, product, up.panels->layout}, block, room, processor.prepared.at(2 * thread + 1));
    }
    multiply_tile(processor, {product, {&panels, rows}, up, block.first_row, 0, panels.outputs});
  }
}

// Calls body(block, thread) for blocks of up to `most` rows, which is even. Each thread gets as many, of equal size. A
// block's last register tile may be short, which costs less than it would for one thread to have more rows.
template <class Body>
void for_each_block(const Processor& processor, int rows, int most, std::int64_t streamed_bytes, const Body& body) {
  const int blocks = round_up(divide_up(rows, most), processor.threads.size());
  const std::int64_t pairs = divide_up(rows, 2);
  const auto start = [&](int task) { return std::min(rows, 2 * static_cast<int>(task * pairs / blocks)); };
  const auto run = [&](int task, int thread) { body(RowRange{start(task), start(task + 1) - start(task)}, thread); };
  processor.threads.for_each(blocks, run, streamed_bytes);
}

}  // namespace

// Blocks are then at least half full, and with many threads a slow core can leave some of its blocks to the others.
bool has_many_rows(const Processor& processor, int rows) {
  const int threads = processor.threads.size();
  return rows > threads * PanelProduct::kMaxRows * (threads > 2 ? 2 : 1);
}

void multiply_by_row_blocks(Processor& processor, const Product& product) {
  // Where taps reach into the next block, longer blocks prepare fewer lines twice.
  const bool shares_taps = ProductInput(processor, product, product.layer.weights->parts.front().layout).shares_taps();
  const int rows = product.out.rows;
  const int size = (shares_taps ? 4 : 1) * PanelProduct::kMaxRows;
  Room room;
  room.include(processor, product, size);
  room.reserve(processor);
  for_each_block(processor, rows, size, product.weight_bytes(),
                 [&](RowRange block, int thread) { multiply_block(processor, product, block, thread); });
}

void multiply_by_row_blocks(Processor& processor, const Product& first, const Product& second) {
  const int rows = second.out.rows;
  const int size = PanelProduct::kMaxRows;
  const int width = first.layer.weights->outputs;
  const int stride = scratch_stride(width);
  processor.hidden.reserve(processor.threads.size(), sizeof(float) * size * stride);
  Room room;
  room.include(processor, first, size);
  room.include(processor, second, size);
  room.reserve(processor);

  for_each_block(processor, rows, size, first.weight_bytes() + second.weight_bytes(), [&](RowRange block, int thread) {
    const auto own = [block](Tensor x) { return x.empty() ? x : x.slice_rows(block.first_row, block.rows); };
    Product into = first;
    Product from = second;
    into.input = own(first.input);
    into.out = from.input = {processor.hidden.at<float>(thread), block.rows, width, stride};
    from.epilogue.residual = own(second.epilogue.residual);
    from.out = own(second.out);
    multiply_block(processor, into, {0, block.rows}, thread);
    multiply_block(processor, from, {0, block.rows}, thread);
  });
}

}  // namespace myna::cpu
