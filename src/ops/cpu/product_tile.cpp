#include "ops/cpu/product_tile.h"

#include <algorithm>
#include <array>

#include "ops/cpu/winograd.h"

namespace myna::cpu {
namespace {

void multiply_block(const Processor& processor, const PanelProduct& block) {
  if (block.layout->has_bytes()) return processor.bytes.multiply(block);
  if (suits_winograd(processor.target, block)) return multiply_by_winograd(block);
  processor.products.multiply(block);
}

// Some of the tile's rows times the panel that starts at `output`.
PanelProduct panel_product(const ProductTile& tile, const PreparedPart& part, const float* bias,
                           const Epilogue& epilogue, RowRange rows, int output) {
  const Panels& panels = *part.panels;
  const PanelLayout& layout = panels.layout;
  const int row = tile.first_row + rows.first_row;
  const int column = panels.first_output + output;
  const Tensor out = tile.product.out.slice_columns(column, std::min(layout.width, panels.outputs - output));
  return {.rows = part.rows.slice(rows.first_row, rows.rows),
          .layout = &layout,
          .panel = panels.panel(output / layout.width),
          .bias = bias != nullptr ? bias + column : nullptr,
          .epilogue = epilogue_from(epilogue, row, column),
          .out = out.slice_rows(row, rows.rows)};
}

// Multiplies all of the tile's rows by the panel that starts at `output`, and by those of its other streams.
void multiply_panel(const Processor& processor, const ProductTile& tile, const PreparedPart& part, const float* bias,
                    const Epilogue& epilogue, int output) {
  if (tile.stream_columns > 0) {
    std::array<PanelProduct, ByteKernels::kMaxStreams> streams;
    std::size_t count = 0;
    for (; output < part.panels->outputs; output += tile.stream_columns)
      streams[count++] = panel_product(tile, part, bias, epilogue, {0, 1}, output);
    return processor.bytes.multiply_streams(std::span(streams).first(count));
  }
  const int block = block_rows(part.rows.count, PanelProduct::kMaxRows, PanelProduct::kRowMultiple);
  for (int first = 0; first < part.rows.count; first += block) {
    const RowRange rows{first, std::min(block, part.rows.count - first)};
    multiply_block(processor, panel_product(tile, part, bias, epilogue, rows, output));
  }
}

}  // namespace

void multiply_tile(const Processor& processor, const ProductTile& tile) {
  const Product& product = tile.product;
  const int end = std::min(tile.end_column, tile.part.panels->outputs);
  const int width = tile.part.panels->layout.width;
  Epilogue epilogue = product.epilogue;
  if (tile.up.panels != nullptr) epilogue.gate = product.out;

  // The gate is written to the output just before it is needed, so it is still in the cache.
  int gated = tile.first_column;
  for (int output = tile.first_column; output < end; output += width) {
    for (; tile.up.panels != nullptr && gated < std::min(end, output + width); gated += tile.up.panels->layout.width)
      multiply_panel(processor, tile, tile.up, product.up.bias, {}, gated);
    multiply_panel(processor, tile, tile.part, product.layer.bias, epilogue, output);
  }
}

}  // namespace myna::cpu
