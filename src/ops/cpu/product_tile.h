#pragma once

#include "ops/cpu/product.h"

namespace myna::cpu {

// One part of a product's matrix, with the rows that it multiplies.
struct PreparedPart {
  const Panels* panels = nullptr;
  PreparedRows rows;
};

// Some rows and columns of a product, which one thread computes. The columns count from the part's first output. They
// start a panel in both parts, and may reach past the last.
struct ProductTile {
  const Product& product;
  PreparedPart part;
  PreparedPart up;  // If the product has a gate.
  int first_row;
  int first_column, end_column;

  // Only for one row. The tile also takes the columns that lie any multiple of this further on.
  int stream_columns = 0;
};

void multiply_tile(const Processor& processor, const ProductTile& tile);

// With its tensors starting at that row and column.
inline Epilogue epilogue_from(const Epilogue& epilogue, int row, int column) {
  const auto corner = [&](Tensor x) {
    return x.empty() ? x : Tensor{x.row(row) + column, x.rows - row, x.columns - column, x.stride};
  };
  return {epilogue.activation, corner(epilogue.gate), corner(epilogue.residual), corner(epilogue.addend)};
}

// The size of the fewest equal blocks of at most `most` rows, rounded up to a multiple of `multiple`.
inline int block_rows(int rows, int most, int multiple) {
  return round_up(divide_up(rows, divide_up(rows, most)), multiple);
}

}  // namespace myna::cpu
