#pragma once

#include "ops/cuda/kernels/kernel.cuh"

// Kernels whose threads do not work together, written as a lambda of a row and a column.
namespace myna::cuda {

struct Cell {
  int row, column;
};

__device__ inline Cell cell_at(std::int64_t index, int columns) {
  // Division in 64 bits is several times slower.
  const auto row = static_cast<int>(index >> 31 == 0 ? static_cast<int>(index) / columns : index / columns);
  return {row, static_cast<int>(index - std::int64_t{row} * columns)};
}

template <class Body>
struct ForEach {
  static constexpr int kThreads = 256;

  __device__ void operator()() const {
    const Cell cell = cell_at(std::int64_t{block_x()} * kThreads + thread_index(), columns);
    if (cell.row < rows) body(cell.row, cell.column);
  }

  int rows, columns;
  Body body;
};

template <class Body>
void for_each(Queue& queue, int rows, int columns, const Body& body) {
  const auto blocks = divide_up<std::int64_t>(std::int64_t{rows} * columns, ForEach<Body>::kThreads);
  launch(queue, {static_cast<int>(blocks)}, ForEach<Body>{rows, columns, body});
}

template <class Value>
struct Fill {
  static constexpr int kThreads = 128;
  static constexpr int kCells = 4;  // Of a thread. It stores only after all its loads, so that they overlap.

  __device__ void operator()() const {
    std::array<Cell, kCells> cells;
    std::array<float, kCells> values;
#pragma unroll
    for (int i = 0; i < kCells; ++i) {
      cells[i] = cell_at((std::int64_t{block_x()} * kCells + i) * kThreads + thread_index(), out.columns);
      if (cells[i].row < out.rows) values[i] = value(cells[i].row, cells[i].column);
    }
#pragma unroll
    for (int i = 0; i < kCells; ++i) {
      if (cells[i].row < out.rows) out.row(cells[i].row)[cells[i].column] = values[i];
    }
  }

  Tensor out;
  Value value;
};

// Sets each cell of `out` to value(row, column), which may read that cell of `out` but no other.
template <class Value>
void fill(Queue& queue, Tensor out, const Value& value) {
  const auto blocks =
      divide_up<std::int64_t>(std::int64_t{out.rows} * out.columns, Fill<Value>::kThreads * Fill<Value>::kCells);
  launch(queue, {static_cast<int>(blocks)}, Fill<Value>{out, value});
}

}  // namespace myna::cuda
