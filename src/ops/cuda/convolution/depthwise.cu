#include "ops/cuda/convolution/convolution.h"
#include "ops/cuda/kernels/activations.cuh"
#include "ops/cuda/kernels/each.cuh"

// Convolutions in which each channel has its own filter. A thread makes one value.
namespace myna::cuda {
namespace {

// A DepthwiseFilter without its ownership.
struct FilterView {
  // source(tap) is the row of x under that tap, or is negative where there is none. The loads of several taps come
  // before their sums, so that they travel together.
  template <class Source>
  __device__ float apply(Tensor x, int channel, const Source& source) const {
    constexpr int kAtOnce = 8;
    float sum = bias[channel];
    for (int first = 0; first < taps.rows; first += kAtOnce) {
      std::array<float, kAtOnce> values, weights;
#pragma unroll
      for (int i = 0; i < kAtOnce; ++i) {
        const int row = first + i < taps.rows ? source(first + i) : -1;
        values[i] = row < 0 ? 0 : x.row(row)[channel];
        weights[i] = row < 0 ? 0 : taps.row(first + i)[channel];
      }
#pragma unroll
      for (int i = 0; i < kAtOnce; ++i) sum += values[i] * weights[i];
    }
    return sum;
  }

  Tensor taps;
  const float* bias;
};

// A thread takes one channel of a row. That of a sequence's first row takes all the rows that read the state, so it can
// then replace the state.
struct ConvolveCausally {
  __device__ int history() const { return taps.rows - 1; }

  // Of the sequence's rows, with those of its state before them.
  __device__ float& input(const RecurrentSequence& sequence, int index, int channel) const {
    return index < history() ? sequence.state[batch.offset + index * x.columns + channel]
                             : x.row(sequence.first_row + index - history())[channel];
  }

  __device__ void operator()(int row, int channel) const {
    const RecurrentSequence sequence = sequence_of(batch.sequences, row);
    const int first = row - sequence.first_row;
    if (first > 0 && first < history()) return;
    const int end = std::max(first + 1, std::min(history(), sequence.rows));
    for (int index = first; index < end; ++index) {
      float sum = bias == nullptr ? 0 : bias[channel];
#pragma unroll 4
      for (int tap = 0; tap < taps.rows; ++tap)
        sum = std::fma(input(sequence, index + tap, channel), taps.row(tap)[channel], sum);
      out.row(sequence.first_row + index)[channel] = activated(activation, sum);
    }
    if (first > 0) return;
    for (int index = 0; index < history(); ++index)
      input(sequence, index, channel) = input(sequence, sequence.rows + index, channel);
  }

  Tensor x, taps, out;
  const float* bias;
  Activation activation;
  RecurrentBatch batch;
};

}  // namespace

void depthwise_conv(Queue& queue, Tensor x, const DepthwiseFilter& filter, const ConvShape& shape, Tensor out) {
  const FilterView view{filter.taps, filter.bias.data};
  const int length = x.rows / shape.batch;
  const int output_length = out.rows / shape.batch;
  for_each(queue, out.rows, out.columns, [=] __device__(int row, int channel) {
    const int first = row % output_length * shape.stride - shape.left_padding;
    out.row(row)[channel] = view.apply(x, channel, [&](int tap) {
      const int position = first + tap * shape.dilation;
      return position >= 0 && position < length ? row / output_length * length + position : -1;
    });
  });
}

void gathered_conv(Queue& queue, Tensor x, const DepthwiseFilter& filter, Table<const int> sources,
                   Activation activation, Tensor out) {
  const FilterView view{filter.taps, filter.bias.data};
  for_each(queue, out.rows, out.columns, [=] __device__(int row, int channel) {
    const float sum = view.apply(x, channel, [&](int tap) { return sources[row * view.taps.rows + tap]; });
    out.row(row)[channel] = activated(activation, sum);
  });
}

void causal_conv(Queue& queue, Tensor x, const DepthwiseFilter& filter, Activation activation,
                 const RecurrentBatch& batch, Tensor out) {
  for_each(queue, x.rows, x.columns, ConvolveCausally{x, filter.taps, out, filter.bias.data, activation, batch});
}

}  // namespace myna::cuda
