#include "ops/vulkan/products/many_rows.h"

#include <algorithm>
#include <bit>

#include "ops/vulkan/rows.h"

namespace myna::vulkan {
namespace {

constexpr int kDeepestStep = 64;
constexpr int kMostSliceValues = 16 << 20;  // Longer inputs are narrowed in slices, which bounds the temporaries.
constexpr int kMostSliceRows = 32768;
constexpr std::uint32_t kNvidia = 0x10DE;

struct Narrowed {
  std::byte* data = nullptr;
  Address factors = nullptr;  // Only halves have them.
  int padded_inputs = 0;
};

Narrowed narrow(Queue& queue, Scratch& scratch, const ProductInput& input, RowRange slice, bool as_halves) {
  const int padded = round_up(input.x.columns * input.shape.taps, as_halves ? kDeepestStep : kRunInputs);
  const Narrowed narrowed{scratch.bytes(std::size_t{as_halves ? 2U : 4U} * slice.rows * padded),
                          as_halves ? scratch.tensor(slice.rows, 1).data : nullptr, padded};
  const int threads = padded <= 512 ? 64 : 256;
  queue.launch({"narrow", threads, {input.is_aligned(), as_halves, input.unfolds()}}, {slice.rows},
               NarrowArguments{rows_of(input.x), norm_of(input.norm), taps_of(input.shape, input.x.rows), narrowed.data,
                               narrowed.factors, slice.first_row, padded});
  return narrowed;
}

struct Tiling {
  int rows = 64, outputs = 64;
  int threads = 128;
  int depth = kRunInputs;
  int across = 1, buffers = 1;
};

Tiling float_tiling(int outputs) { return outputs <= 32 ? Tiling{128, 32} : Tiling{128, 64}; }

// A subgroup's tile is as large as its threads have registers for.
Tiling half_tiling(const Card& card, int rows, int outputs) {
  const int sums_per_thread = card.properties.vendorID == kNvidia ? 128 : 64;
  Tiling tiling{.rows = card.lanes < 16 || rows <= 64 ? 64 : 128, .outputs = card.lanes < 16 ? 64 : 128};
  while (tiling.outputs > 32 && tiling.outputs >= 2 * outputs) tiling.outputs /= 2;
  const int subgroups = std::max(4, tiling.rows * tiling.outputs / (sums_per_thread * card.lanes));
  tiling.threads = subgroups * card.lanes;
  tiling.across = std::min(tiling.outputs / 32, subgroups >= 16 || tiling.outputs > tiling.rows ? 4 : 2);
  const auto fit = [&](int buffers, int depth) {
    return buffers * (tiling.rows + tiling.outputs) * (depth + 8) * 2 + 2048 <= card.shared_bytes();
  };
  if (fit(1, kDeepestStep)) tiling.depth = kDeepestStep;
  if (fit(2, tiling.depth)) tiling.buffers = 2;
  return tiling;
}

// A product with too few tiles to fill the device is split along its inputs.
int parts_of(const Card& card, const BandProduct& product, int tiles) {
  if (product.is_gated()) return 1;
  const int wanted = card.processors * 2 / tiles;
  return std::clamp(std::min(wanted, product.band->inputs / 512), 1, 8);
}

void multiply_tiles(Queue& queue, const Narrowed& narrowed, BandProduct product, bool may_split, Order order) {
  const Band& band = *product.band;
  const int rows = product.out.rows, outputs = product.is_gated() ? 2 * band.outputs : band.outputs;
  const bool in_halves = narrowed.factors != nullptr;
  const Tiling tiling = in_halves ? half_tiling(queue.card(), rows, outputs) : float_tiling(outputs);
  Grid grid{divide_up(rows, tiling.rows), divide_up(outputs, tiling.outputs)};
  if (may_split) grid.z = parts_of(queue.card(), product, grid.x * grid.y);

  Scratch scratch(queue);
  const BandProduct whole = product;
  if (grid.z > 1) product = {.band = &band, .layer = {band.data}, .out = scratch.tensor(grid.z * rows, band.outputs)};
  const bool is_aligned = is_whole_quads(product.out) && is_whole_quads(product.residual) && band.first_output % 4 == 0;
  queue.count_work(rows, whole.work_per_row());
  queue.launch({in_halves ? "half_tiles" : "float_tiles",
                tiling.threads,
                {tiling.rows, tiling.outputs, static_cast<int>(product.activation), product.is_gated(), is_aligned,
                 tiling.depth, tiling.across, tiling.buffers},
                band.format},
               grid,
               TilesArguments{narrowed.data, narrowed.factors, product.layer, rows_of(product.residual),
                              rows_of(product.out), rows, band.inputs, narrowed.padded_inputs, band.strip_bytes},
               order);
  if (grid.z > 1)
    finish_sums(queue, product.out, whole.layer.bias, {.activation = whole.activation, .residual = whole.residual},
                whole.out);
}

}  // namespace

void multiply_many_rows(Queue& queue, const ProductInput& input, std::span<const BandProduct> products) {
  const auto in_halves = [&](const BandProduct& product) {
    return queue.card().fragment && product.band->storage() != kFloats;
  };
  const int rows = products.front().out.rows;
  int most_rows = std::min(kMostSliceValues / products.front().band->inputs, kMostSliceRows);
  for (const BandProduct& product : products)
    most_rows = std::min(most_rows, queue.most_at_once(product.work_per_row()) / 128 * 128);
  const int slices = divide_up(rows, std::max(most_rows, 128));
  const int slice_rows = round_up(divide_up(rows, slices), 128);
  for (int first = 0; first < rows; first += slice_rows) {
    const RowRange slice{first, std::min(slice_rows, rows - first)};
    Scratch scratch(queue);
    std::array<Narrowed, 2> forms;
    for (const BandProduct& product : products) {
      Narrowed& form = forms[in_halves(product)];
      if (form.data == nullptr) form = narrow(queue, scratch, input, slice, in_halves(product));
    }
    for (Order order = Order::after; BandProduct product : products) {
      product.out = product.out.slice_rows(first, slice.rows);
      if (!product.residual.empty()) product.residual = product.residual.slice_rows(first, slice.rows);
      multiply_tiles(queue, forms[in_halves(product)], product, products.size() == 1,
                     std::exchange(order, Order::beside));
    }
  }
}

Tensor unfold(Queue& queue, Scratch& scratch, const ProductInput& input, int rows) {
  const Narrowed floats = narrow(queue, scratch, input, {0, rows}, false);
  return {reinterpret_cast<float*>(floats.data), rows, input.x.columns * input.shape.taps, floats.padded_inputs};
}

}  // namespace myna::vulkan
