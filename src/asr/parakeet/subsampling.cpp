#include "asr/parakeet/subsampling.h"

#include <algorithm>

#include "core/thread_pool.h"
#include "core/transposed.h"

namespace myna {
namespace {

constexpr int kSide = 3;  // Of a filter.
constexpr int kTaps = kSide * kSide;

// After its first convolution, 30 s of the image take 100 MB. A CPU works on few enough frames to keep that in its
// cores' caches.
constexpr int kLeastChunkFrames = 8;
constexpr int kChunkFramesOfAThread = 4;

// Each row of `matrix` holds `parts` equal runs. This interleaves them.
std::vector<float> with_rows_transposed(std::vector<float> matrix, std::size_t row_length, std::size_t parts) {
  for (std::size_t first = 0; first < matrix.size(); first += row_length)
    std::ranges::copy(transposed(std::span(matrix).subspan(first, row_length), parts), &matrix[first]);
  return matrix;
}

// For each cell of the halved image's `frames` and each of its taps, `value_of` the cell under that tap. The cells are
// numbered among the `available` frames of the input, and -1 stands for padding.
template <class ValueOf>
auto under_taps(const Ops& ops, RowRange frames, RowRange available, int input_bands, const ValueOf& value_of) {
  const std::size_t frame_values = std::size_t{kTaps} * divide_up(input_bands, 2);
  std::vector<decltype(value_of(0))> values(frames.rows * frame_values);
  ThreadPool(ops.device().host_threads).for_each(frames.rows, [&](int frame, int /*thread*/) {
    auto* next = &values[frame * frame_values];
    const int top = 2 * (frames.first_row + frame) - 1 - available.first_row;
    for (int band = 0; band < input_bands; band += 2) {
      for (int tap = 0; tap < kTaps; ++tap) {
        const int row = top + tap / kSide;
        const int column = band + tap % kSide - 1;
        *next++ = value_of(row >= 0 && row < available.rows && column >= 0 ? row * input_bands + column : -1);
      }
    }
  });
  return values;
}

}  // namespace

ParakeetSubsampling::ParakeetSubsampling(const Weights& weights, Ops& ops, const ParakeetConfig& config)
    : bands_(config.mel_bands) {
  const int channels = config.subsampling_channels;
  const Weights conv = weights["conv"];
  const auto filter = [&](int index) { return conv[index].floats("weight", {channels, kSide, kSide}); };
  first_ = conv.in(Precision::f32).linear_of(filter(0), kTaps, conv[0].floats("bias", {channels}));
  // NeMo numbers the activations among the layers.
  for (int index = 2; std::ssize(stages_) < ParakeetConfig::kHalvings - 1; index += 3) {
    stages_.push_back(
        {{ops.constant(transposed(filter(index), channels), channels), conv[index].tensor("bias", 1, channels)},
         conv.linear(std::to_string(index + 1), {.in = channels, .out = channels})});
  }
  // The stored layer takes a frame channel by channel, and here a frame lies band by band.
  const int inputs = channels * bands_ / ParakeetConfig::kSubsampling;
  const Weights out = weights["out"];
  out_ = out.linear_of(with_rows_transposed(out.floats("weight", {config.width, inputs}), inputs, channels), inputs,
                       out.floats("bias", {config.width}));
}

void ParakeetSubsampling::operator()(Ops& ops, std::span<const float> features, Tensor out) const {
  const ScratchScope scratch(ops);
  const Tensor image = ops.temporary(out.rows, out_.weights->inputs);
  const int chunk = ops.device().prefers_large_passes
                        ? out.rows
                        : std::max(kLeastChunkFrames, kChunkFramesOfAThread * ops.device().host_threads);
  for (int first = 0; first < out.rows; first += chunk) {
    const ScratchScope chunk_scratch(ops);
    const RowRange frames{first, std::min(chunk, out.rows - first)};
    ops.copy(halved(ops, features, ParakeetConfig::kHalvings, frames).reshaped(image.columns),
             image.slice_rows(first, frames.rows));
  }
  ops.copy(ops.linear(image, out_), out);
}

Tensor ParakeetSubsampling::halved(Ops& ops, std::span<const float> features, int halvings, RowRange frames) const {
  if (halvings == 1) return halved_once(ops, features, frames);
  const int input_scale = 1 << (halvings - 1);
  const int input_frames = divide_up(static_cast<int>(features.size()) / bands_, input_scale);
  const int begin = std::max(0, 2 * frames.first_row - 1);
  const RowRange needed{begin, std::min(input_frames, 2 * (frames.first_row + frames.rows)) - begin};
  const Tensor input = halved(ops, features, halvings - 1, needed);
  const Stage& stage = stages_[halvings - 2];
  const std::vector<int> sources = under_taps(ops, frames, needed, bands_ / input_scale, [](int cell) { return cell; });
  const Tensor mixed = ops.gathered_conv(input, stage.depthwise, ops.upload_table(sources));
  return ops.linear(mixed, stage.pointwise, {.activation = Activation::relu});
}

// The spectrogram has one channel and is on the host, so its patches are simply written out.
Tensor ParakeetSubsampling::halved_once(Ops& ops, std::span<const float> features, RowRange frames) const {
  const std::vector<float> patches = under_taps(ops, frames, {0, static_cast<int>(features.size()) / bands_}, bands_,
                                                [&](int cell) { return cell < 0 ? 0 : features[cell]; });
  return ops.linear(ops.upload(patches, kTaps), first_, {.activation = Activation::relu});
}

}  // namespace myna
