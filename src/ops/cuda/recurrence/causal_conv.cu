#include "ops/cuda/kernels/activations.cuh"
#include "ops/cuda/kernels/each.cuh"
#include "ops/cuda/recurrence/recurrence.h"

namespace myna::cuda {
namespace {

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

void causal_conv(Queue& queue, Tensor x, const DepthwiseFilter& filter, Activation activation,
                 const RecurrentBatch& batch, Tensor out) {
  for_each(queue, x.rows, x.columns, ConvolveCausally{x, filter.taps, out, filter.bias.data, activation, batch});
}

}  // namespace myna::cuda
