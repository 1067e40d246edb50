#include "ops/cpu/fourier_filter.h"

#include <algorithm>
#include <vector>

#include "ops/cpu/product_input.h"
#include "ops/cpu/product_tile.h"

namespace myna::cpu {
namespace {

constexpr int kPoints = SpectrumKernels::kPoints;
constexpr int kBins = SpectrumKernels::kBins;

// A task's spectra stay in the second-level cache while the weights pass by.
constexpr int kMostTaskTiles = 15;

// A thread's room for one forward transform.
struct Transformer {
  static std::size_t bytes(int channels) {
    return sizeof(float) * (kPoints * scratch_stride(channels) + kBins * scratch_stride(3 * channels));
  }

  Transformer(float* room, int channels)
      : ring{room, kPoints, channels, scratch_stride(channels)},
        bins{ring.row(kPoints), kBins, 3 * channels, scratch_stride(3 * channels)} {}

  Tensor ring, bins;
};

// The output rows that lie a dilation apart are a phase. Tiles take one phase after another.
class Tiles {
 public:
  explicit Tiles(const Product& product)
      : rows_(product.out.rows),
        dilation_(product.shape.dilation),
        hop_(kPoints + 1 - product.shape.taps),
        per_phase_(divide_up(divide_up(rows_, dilation_), hop_)) {}

  int count() const { return dilation_ * per_phase_; }
  int hop() const { return hop_; }
  bool starts_phase(int tile) const { return tile % per_phase_ == 0; }
  int first_row(int tile) const { return tile % per_phase_ * hop_ * dilation_ + tile / per_phase_; }

  // The tile's part of a tensor of the output's shape.
  Tensor of(Tensor x, int tile, int column, int columns) const {
    const int first = first_row(tile);
    if (x.empty() || first >= rows_) return {};
    return {x.row(first) + column, std::min(hop_, divide_up(rows_ - first, dilation_)), columns, x.stride * dilation_};
  }

 private:
  int rows_, dilation_, hop_, per_phase_;
};

void prefetch_rows(Tensor x) {
  for (int row = 0; row < x.rows; ++row) {
    for (int i = 0; i < x.columns; i += kCacheLine / sizeof(float)) __builtin_prefetch(x.row(row) + i, 0, 2);
  }
}

class FourierConvolution {
 public:
  FourierConvolution(Processor& processor, const Product& product)
      : processor_(processor),
        product_(product),
        tiles_(product),
        layout_(product.layer.weights->parts.front().layout),
        line_bytes_(prepared_row_bytes(layout_, layout_.depth)),
        spectra_stride_(scratch_stride(kBins * layout_.width)) {
    const int threads = processor.threads.size();
    processor.floats.reserve(threads, Transformer::bytes(product.input.columns));
    processor.prepared.reserve(threads, line_bytes_ * kBins * 2 * kMostTaskTiles);
    processor.hidden.reserve(threads, sizeof(float) * (2 * kMostTaskTiles * spectra_stride_ + kPoints * layout_.width));
  }

  void run() const {
    const std::int64_t tiles = tiles_.count();
    const int tasks = round_up(divide_up(tiles_.count(), kMostTaskTiles), processor_.threads.size());
    const auto start = [&](int task) { return static_cast<int>(task * tiles / tasks); };
    const auto run_task = [&](int task, int thread) {
      const RowRange own{start(task), start(task + 1) - start(task)};
      if (own.rows == 0) return;
      transform_inputs(own, thread);
      for (const Panels& panels : product_.layer.weights->parts) make_outputs(own, panels, thread);
    };
    processor_.threads.for_each(tasks, run_task, product_.weight_bytes());
  }

 private:
  // The two rows of each of a task's tiles in one bin.
  std::byte* lines(int bin, int thread) const {
    return processor_.prepared.at(thread) + line_bytes_ * bin * 2 * kMostTaskTiles;
  }

  void transform_inputs(RowRange own, int thread) const {
    const Tensor input = product_.input;
    const int dilation = product_.shape.dilation;
    const auto [ring, bins] = Transformer(processor_.floats.at<float>(thread), input.columns);
    for (int i = 0, first = 0; i < own.rows; ++i, first += tiles_.hop()) {
      const int tile = own.first_row + i;
      const int kept = i == 0 || tiles_.starts_phase(tile) ? 0 : kPoints - tiles_.hop();
      for (int point = kept; point < kPoints; ++point) {
        const int position = tiles_.first_row(tile) + point * dilation;
        const int ahead = position + tiles_.hop() * dilation - product_.shape.left_padding;
        if (ahead >= 0 && ahead < input.rows) prefetch_rows(input.slice_rows(ahead, 1));
        float* room = ring.row((first + point) % kPoints);
        const float* values = read_padded_row(processor_, product_, input, position, room);
        if (values != room) std::copy_n(values, input.columns, room);
      }
      processor_.spectra.transform(ring, first, bins);
      for (int bin = 0; bin < kBins; ++bin) {
        for (int part = 0; part < 2; ++part) {
          processor_.rows.round_to_shorts(bins.row(bin) + part * input.columns, layout_.depth,
                                          lines(bin, thread) + (2 * i + part) * line_bytes_);
        }
      }
    }
  }

  void make_outputs(RowRange own, const Panels& panels, int thread) const {
    const int width = layout_.width;
    const int column = static_cast<int>(&panels - product_.layer.weights->parts.data()) * width;
    const int columns = std::min(width, product_.out.columns - column);
    const auto part_of = [&](Tensor x, int i) { return tiles_.of(x, own.first_row + i, column, columns); };
    const Epilogue& epilogue = product_.epilogue;

    const Tensor spectra{processor_.hidden.at<float>(thread), 2 * own.rows, kBins * width, spectra_stride_};
    const Product of_bins{.out = spectra};
    for (int bin = 0; bin < kBins; ++bin) {
      if (bin < own.rows) {
        for (const Tensor x : {product_.out, epilogue.residual, epilogue.addend}) prefetch_rows(part_of(x, bin));
      }
      const PreparedRows rows{lines(bin, thread), line_bytes_, spectra.rows};
      multiply_tile(processor_, {of_bins, {&panels, rows}, {}, 0, bin * width, (bin + 1) * width});
    }

    const Tensor points{spectra.row(spectra.rows), kPoints, width, width};
    const float* bias = product_.layer.bias;
    for (int i = 0; i < own.rows; ++i) {
      const Tensor out = part_of(product_.out, i);
      processor_.spectra.invert(spectra.slice_rows(2 * i, 2), points);
      const PanelProduct tile{.layout = &layout_,
                              .bias = bias != nullptr ? bias + column : nullptr,
                              .epilogue = {epilogue.activation, part_of(epilogue.gate, i),
                                           part_of(epilogue.residual, i), part_of(epilogue.addend, i)},
                              .out = out};
      processor_.products.finish(tile, 0, out.rows, points.row(kPoints - tiles_.hop()));  // The first ones wrapped.
    }
  }

  Processor& processor_;
  const Product& product_;
  Tiles tiles_;
  const PanelLayout& layout_;
  std::size_t line_bytes_;
  int spectra_stride_;
};

// Writes one output's row of each bin's matrix.
void transform_filter(Processor& processor, const StoredTensor& weights, int output, int thread, Tensor rows) {
  const auto channels = static_cast<int>(weights.shape[1]), taps = static_cast<int>(weights.shape[2]);
  const auto [ring, bins] = Transformer(processor.floats.at<float>(thread), channels);
  auto* by_tap = processor.hidden.at<float>(thread);
  decode_row(processor, weights.type, weights.row(output), channels * taps, taps, by_tap);
  std::fill(ring.row(taps), ring.row(kPoints), 0.0F);
  for (int tap = 0; tap < taps; ++tap) std::copy_n(by_tap + tap * channels, channels, ring.row(taps - 1 - tap));
  processor.spectra.transform(ring, 0, bins);
  for (int bin = 0; bin < kBins; ++bin) {
    float* row = rows.row(bin);
    for (int i = 0; i < channels; ++i) row[i] = bins.row(bin)[i] * (1.0F / kBins);
    for (int i = channels; i < 2 * channels; ++i) row[i] = bins.row(bin)[i] * (-1.0F / kBins);
  }
}

}  // namespace

// With fewer taps or channels, the transforms cost what the products save. Products cost more without a fused
// multiply and add of integers.
bool suits_fourier(const Target& target, const FilterSource& source) {
  const int least_channels = target.has_dot ? 128 : 64;
  const std::int64_t outputs = source.weights.shape[0], channels = source.weights.shape[1];
  const std::int64_t taps = source.weights.shape[2];
  return source.use == FilterUse::whole && source.precision == Precision::int16 && taps >= 7 && taps <= kBins &&
         std::min(outputs, channels) >= least_channels && channels % kShortPadding == 0;
}

std::shared_ptr<PanelMatrix> pack_fourier_filter(Processor& processor, WeightMemory& memory,
                                                 const FilterSource& source) {
  const StoredTensor& weights = source.weights;
  const auto filter = std::make_shared<PanelMatrix>();
  filter->outputs = static_cast<int>(weights.rows());
  filter->inputs = static_cast<int>(weights.columns());
  filter->method = Method::fourier;
  filter->taps = static_cast<int>(weights.shape[2]);

  const int width = processor.products.panel_width;
  const int depth = 2 * static_cast<int>(weights.shape[1]);
  std::vector<float> spectra(static_cast<std::size_t>(kBins) * width * depth);  // [bins, width, depth]
  const StoredTensor stacked = stored_floats(spectra, {kBins * width, depth});
  processor.hidden.reserve(processor.threads.size(), 2 * sizeof(float) * filter->inputs);
  for (int first = 0; first < filter->outputs; first += width) {
    processor.floats.reserve(processor.threads.size(), Transformer::bytes(depth / 2));
    processor.threads.for_each(std::min(width, filter->outputs - first), [&](int i, int thread) {
      transform_filter(processor, weights, first + i, thread, {&spectra[i * depth], kBins, depth, width * depth});
    });
    filter->parts.push_back(pack_matrix(processor, memory, {{&stacked, 1}, Precision::int16})->parts.front());
  }
  return filter;
}

void convolve_by_fourier(Processor& processor, const Product& product) { FourierConvolution(processor, product).run(); }

}  // namespace myna::cpu
