#pragma once

#include <span>
#include <vector>

#include "ops/cpu/product_input.h"

namespace myna::cpu {

// Cuts products into tasks. Unless there are many rows (see row_blocks.h), that takes two parallel loops: one prepares
// every row once, and one multiplies tiles of rows and columns, so that each weight is read from memory once.
class Multiplier {
 public:
  explicit Multiplier(Processor& processor) : processor_(processor) {}

  void run(const Product& product);
  void run_together(std::span<const Product> products);  // None reads what another writes.

 private:
  // The rows of one product, in the form that some of its panels multiply.
  struct Input {
    ProductInput source;
    int rows;
    int first_line;  // Among those of all inputs.
    std::size_t offset;
  };

  // One part of a product's matrix, cut into tiles. Its tasks take the blocks of rows in turn.
  struct Grid {
    const Product* product;
    const Panels* panels;
    int input, up_input;
    int first_task = 0;
    int tile_rows = 0;
    int unit_columns = 0;  // Tiles are cut at multiples of this.
    int streams = 1;       // So many equal runs of the columns are read side by side.
    int units = 0;         // In each of them.
    int column_tiles = 0;
  };

  int input_for(const Product& product, const PanelLayout& layout, int first_candidate);
  void prepare_inputs();
  int cut_grids();
  void multiply(int task) const;

  Processor& processor_;
  std::vector<Input> inputs_;
  std::vector<Grid> grids_;
  int lines_ = 0;
  std::size_t line_bytes_ = 0;  // Of all inputs together.
};

}  // namespace myna::cpu
