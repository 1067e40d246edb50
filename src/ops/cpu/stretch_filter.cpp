#include "ops/cpu/stretch_filter.h"

#include <algorithm>

#include "ops/cpu/product_input.h"
#include "ops/cpu/product_tile.h"

namespace myna::cpu {
namespace {

constexpr int kRowMultiple = 10;  // A register tile of the widest targets.

// A stretch's floats and codes stay in the second-level cache.
int most_rows(int channels) { return std::clamp((1 << 16) / channels, 120, 320); }

// Writes the padded and activated input from position `first`.
void read_rows(const Processor& processor, const Product& product, int first, Tensor rows) {
  const Prologue& prologue = product.prologue;
  const Tensor input = product.input;
  const bool treats_channels_alike = prologue.activation != InputActivation::snake && prologue.affine.empty();
  for (int row = 0; row < rows.rows; ++row) {
    const int index = first + row - product.shape.left_padding;
    if (treats_channels_alike && input.contiguous() && index >= 0 && index < input.rows) {
      const int count = std::min(rows.rows - row, input.rows - index);
      processor.rows.activate_input(prologue, input.row(index), count * input.columns, rows.row(row));
      row += count - 1;
    } else if (const float* values = read_padded_row(processor, product, input, first + row, rows.row(row));
               values != rows.row(row)) {
      std::copy_n(values, input.columns, rows.row(row));
    }
  }
}

Stretch round_stretch(const Processor& processor, const Product& product, RowRange outputs, int thread) {
  const ConvShape& shape = product.shape;
  const int channels = product.input.columns;
  const Tensor rows{processor.floats.at<float>(thread), outputs.rows + shape.lookback(), channels, channels};
  read_rows(processor, product, outputs.first_row, rows);
  Stretch stretch{.codes = processor.prepared.at(thread),
                  .crossed = processor.hidden.at<std::int32_t>(thread),
                  .groups = channels / Stretch::kChannels,
                  .rows = rows.rows,
                  .taps = shape.taps,
                  .dilation = shape.dilation};
  processor.stretches.round(rows.data, stretch);
  return stretch;
}

}  // namespace

bool suits_stretches(const FilterSource& source) {
  return source.use == FilterUse::whole && source.precision == Precision::int16 &&
         source.weights.shape[1] % Stretch::kChannels == 0;
}

std::shared_ptr<PanelMatrix> pack_stretch_filter(Processor& processor, WeightMemory& memory,
                                                 const FilterSource& source) {
  const auto filter = pack_matrix(processor, memory, {{&source.weights, 1}, Precision::int16},
                                  static_cast<int>(source.weights.shape[2]), processor.stretches.panel_width);
  filter->method = Method::stretches;
  const Panels& panels = filter->parts.front();
  processor.threads.for_each(panels.count(), [&](int index, int /*thread*/) {
    processor.stretches.cross_weights(panels.layout, panels.panel(index));
  });
  return filter;
}

// The stretches do not depend on the threads, so neither does the result. If they are few, threads share their panels.
void convolve_by_stretches(Processor& processor, const Product& product) {
  const Panels& panels = product.layer.weights->parts.front();
  const int threads = processor.threads.size(), channels = product.input.columns, width = panels.layout.width;
  const int size = block_rows(product.out.rows, most_rows(channels), kRowMultiple);
  const int stretches = divide_up(product.out.rows, size);
  const bool are_enough = stretches % threads == 0 || stretches > 4 * threads;
  const int shares = are_enough ? 1 : std::min(threads, panels.count());

  const std::size_t lines = size + product.shape.lookback();
  processor.floats.reserve(threads, lines * channels * sizeof(float));
  processor.prepared.reserve(threads, lines * channels * sizeof(std::int16_t) + Stretch::kLineBytes);
  processor.hidden.reserve(threads, lines * sizeof(std::int32_t));
  const auto run_task = [&](int task, int thread) {
    const int first = task / shares * size, share = task % shares;
    const Tensor out = product.out.slice_rows(first, std::min(size, product.out.rows - first));
    const Stretch stretch = round_stretch(processor, product, {first, out.rows}, thread);
    for (int index = share * panels.count() / shares; index < (share + 1) * panels.count() / shares; ++index) {
      const int column = index * width;
      processor.stretches.multiply(stretch,
                                   {.layout = &panels.layout,
                                    .panel = panels.panel(index),
                                    .bias = product.layer.bias != nullptr ? product.layer.bias + column : nullptr,
                                    .epilogue = epilogue_from(product.epilogue, first, column),
                                    .out = out.slice_columns(column, std::min(width, out.columns - column))});
    }
  };
  processor.threads.for_each(stretches * shares, run_task, product.weight_bytes());
}

}  // namespace myna::cpu
