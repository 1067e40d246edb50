#include "ops/cpu/multiplier.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "ops/cpu/product_tile.h"
#include "ops/cpu/row_blocks.h"

namespace myna::cpu {
namespace {

// Work is counted in products of a weight and an input. Reading a weight from memory takes as long as this many.
constexpr int kReadCost = 16;
constexpr std::int64_t kLeastTaskWork = std::int64_t{1} << 19;  // About a microsecond in bytes.
constexpr int kTasksPerThread = 24;  // The threads then end within a few per cent of each other.
constexpr int kLeastTasksPerThread = 4;

std::int64_t work_of(const Product& product, const Panels& panels) {
  const std::int64_t weights =
      std::int64_t{panels.outputs} * panels.layout.depth * (product.up.weights != nullptr ? 2 : 1);
  const int cost = panels.layout.has_bytes() ? 1 : 2;
  return weights * (cost * product.out.rows + kReadCost);
}

// One row waits for memory, of which a core gets more from several streams of addresses than from one.
int stream_count(const Product& product, const Panels& panels, int units_per_task) {
  const Panels& up = product.up.weights != nullptr ? product.up.weights->parts.front() : panels;
  if (product.out.rows > 1 || panels.layout.kind != PanelKind::compact || up.layout.kind != PanelKind::compact)
    return 1;
  return std::clamp(units_per_task, 1, ByteKernels::kMaxStreams);
}

// The last of `items` whose member `first` is at most `index`.
template <class Item>
const Item& item_at(const std::vector<Item>& items, int Item::* first, int index) {
  return *std::prev(std::ranges::upper_bound(items, index, {}, first));
}

}  // namespace

void Multiplier::run(const Product& product) {
  if (has_many_rows(processor_, product.out.rows)) return multiply_by_row_blocks(processor_, product);
  run_together({&product, 1});
}

void Multiplier::run_together(std::span<const Product> products) {
  inputs_.clear();
  grids_.clear();
  lines_ = 0;
  line_bytes_ = 0;
  std::int64_t weight_bytes = 0;
  for (const Product& product : products) {
    if (product.out.rows == 0) continue;
    const auto first = static_cast<int>(inputs_.size());
    const PanelMatrix* up = product.up.weights;
    const int up_input = up != nullptr ? input_for(product, up->parts.front().layout, first) : -1;
    for (const Panels& panels : product.layer.weights->parts)
      grids_.push_back({&product, &panels, input_for(product, panels.layout, first), up_input});
    weight_bytes += product.weight_bytes();
  }
  prepare_inputs();
  processor_.threads.for_each(cut_grids(), [this](int task, int /*thread*/) { multiply(task); }, weight_bytes);
}

int Multiplier::input_for(const Product& product, const PanelLayout& layout, int first_candidate) {
  for (int i = first_candidate; i < std::ssize(inputs_); ++i) {
    if (inputs_[i].source.serves(layout)) return i;
  }
  const ProductInput source(processor_, product, layout);
  const int lines = source.lines(product.out.rows);
  inputs_.push_back({source, product.out.rows, lines_, line_bytes_});
  lines_ += lines;
  line_bytes_ += lines * source.line_bytes();
  return static_cast<int>(inputs_.size()) - 1;
}

void Multiplier::prepare_inputs() {
  int longest = 0;
  for (const Input& input : inputs_) longest = std::max(longest, input.source.line_inputs());
  processor_.floats.reserve(processor_.threads.size(), longest * sizeof(float));
  processor_.prepared.reserve(1, line_bytes_);
  processor_.for_each_row(lines_, longest, [this](int line, int thread) {
    const Input& input = item_at(inputs_, &Input::first_line, line);
    input.source.prepare(0, line - input.first_line, processor_.floats.at<float>(thread),
                         processor_.prepared.at(0) + input.offset);
  });
}

// Returns the number of tasks. Each grid gets its share of them by its work.
int Multiplier::cut_grids() {
  const int threads = processor_.threads.size();
  std::int64_t total = 1;
  for (const Grid& grid : grids_) total += work_of(*grid.product, *grid.panels);
  const std::int64_t worthwhile = total < 4 * kLeastTaskWork ? 1 : total / kLeastTaskWork;

  int tasks = 0;
  for (Grid& grid : grids_) {
    const double share = static_cast<double>(work_of(*grid.product, *grid.panels)) / static_cast<double>(total);
    const auto share_of = [&](int per_thread) {
      return 1 +
             static_cast<int>(share * static_cast<double>(std::min<std::int64_t>(worthwhile, threads * per_thread)));
    };
    const PanelMatrix* up = grid.product->up.weights;
    grid.unit_columns = std::max(grid.panels->layout.width, up != nullptr ? up->parts.front().layout.width : 0);
    const int all_units = divide_up(grid.panels->outputs, grid.unit_columns);
    grid.streams = stream_count(*grid.product, *grid.panels, all_units / share_of(kLeastTasksPerThread));
    const int units = grid.units = divide_up(all_units, grid.streams);
    // Shorter blocks of rows unpack each weight more often, so rows are cut further only if the columns are too few.
    const int rows = grid.product->out.rows;
    const int least_blocks = divide_up(share_of(kLeastTasksPerThread), units);
    const int most_rows = std::clamp(divide_up(rows, least_blocks), PanelProduct::kRowMultiple, PanelProduct::kMaxRows);
    grid.tile_rows = block_rows(rows, most_rows, 2);
    const int blocks = divide_up(rows, grid.tile_rows);
    grid.column_tiles = std::min(units, divide_up(share_of(kTasksPerThread), blocks));
    grid.first_task = std::exchange(tasks, tasks + blocks * grid.column_tiles);
  }
  return tasks;
}

void Multiplier::multiply(int task) const {
  const Grid& grid = item_at(grids_, &Grid::first_task, task);
  const Product& product = *grid.product;
  const int first_row = (task - grid.first_task) / grid.column_tiles * grid.tile_rows;
  const auto rows_of = [&](int index) {
    const Input& input = inputs_[index];
    return input.source.rows(processor_.prepared.at(0) + input.offset, input.rows)
        .slice(first_row, std::min(grid.tile_rows, input.rows - first_row));
  };
  const std::int64_t units = grid.units;
  const auto column = [&](int tile) { return static_cast<int>(tile * units / grid.column_tiles) * grid.unit_columns; };
  const int tile = (task - grid.first_task) % grid.column_tiles;

  const PreparedPart up =
      grid.up_input < 0 ? PreparedPart() : PreparedPart{&product.up.weights->parts.front(), rows_of(grid.up_input)};
  multiply_tile(processor_, {product,
                             {grid.panels, rows_of(grid.input)},
                             up,
                             first_row,
                             column(tile),
                             column(tile + 1),
                             grid.streams > 1 ? grid.units * grid.unit_columns : 0});
}

}  // namespace myna::cpu
