#include "ops/cuda/rows.h"

#include "ops/cuda/kernels/activations.cuh"
#include "ops/cuda/kernels/each.cuh"
#include "ops/cuda/kernels/norms.cuh"

namespace myna::cuda {
namespace {

// A block a row.
struct Normalize {
  static constexpr int kThreads = 256;
  using Shared = BlockReducer<kThreads>;

  __device__ void operator()(Shared& block) const {
    const float* values = x.row(block_x());
    const auto mean_of = [&](const auto& term) {
      float sum = 0;
      for (int i = thread_index(); i < x.columns; i += kThreads) sum += term(values[i]);
      return block.reduce<Sum>(sum) / static_cast<float>(x.columns);
    };
    const float mean = norm.centered ? mean_of([](float value) { return value; }) : 0;
    const float variance = mean_of([&](float value) { return (value - mean) * (value - mean); });
    const float factor = 1 / std::sqrt(variance + norm.epsilon);
    for (int i = thread_index(); i < x.columns; i += kThreads)
      out.row(block_x())[i] = (values[i] - mean) * factor * norm.scale[i] + (norm.shift == nullptr ? 0 : norm.shift[i]);
  }

  Tensor x;
  NormView norm;
  Tensor out;
};

// A block a row.
struct Softmax {
  static constexpr int kThreads = 256;
  using Shared = BlockReducer<kThreads>;

  __device__ void operator()(Shared& block) const {
    float* values = x.row(block_x());
    float largest = -kInfinity;
    for (int i = thread_index(); i < x.columns; i += kThreads) largest = std::max(largest, values[i]);
    largest = block.reduce<Largest>(largest);
    float total = 0;
    for (int i = thread_index(); i < x.columns; i += kThreads) total += values[i] = std::exp(values[i] - largest);
    total = block.reduce<Sum>(total);
    for (int i = thread_index(); i < x.columns; i += kThreads) values[i] /= total;
  }

  Tensor x;
};

}  // namespace

void copy(Queue& queue, Tensor from, Tensor to) {
  fill(queue, to, [=] __device__(int row, int i) { return from.row(row)[i]; });
}

void gather_rows(Queue& queue, Tensor x, Table<const int> rows, Tensor out) {
  fill(queue, out, [=] __device__(int row, int i) { return x.row(rows[row])[i]; });
}

void pool(Queue& queue, Tensor x, Table<const RowRange> ranges, Statistic statistic, Tensor out) {
  fill(queue, out, [=] __device__(int range, int i) {
    const Tensor pooled = x.slice_rows(ranges[range].first_row, ranges[range].rows);
    float sum = 0, largest = pooled.data[i], magnitude = 0;
    for (int row = 0; row < pooled.rows; ++row) {
      sum += pooled.row(row)[i];
      largest = fmaxf(largest, pooled.row(row)[i]);
      magnitude = fmaxf(magnitude, fabsf(pooled.row(row)[i]));
    }
    const float mean = sum / static_cast<float>(pooled.rows);
    if (statistic == Statistic::mean) return mean;
    if (statistic != Statistic::deviation) return statistic == Statistic::largest ? largest : magnitude;
    float squares = 0;
    for (int row = 0; row < pooled.rows; ++row) squares += (pooled.row(row)[i] - mean) * (pooled.row(row)[i] - mean);
    return sqrtf(squares / fmaxf(1, static_cast<float>(pooled.rows - 1)));
  });
}

void add(Queue& queue, Tensor x, Tensor addend) {
  fill(queue, x, [=] __device__(int row, int i) { return x.row(row)[i] + addend.row(row)[i]; });
}

void multiply(Queue& queue, Tensor x, Tensor factors) {
  const int step = factors.columns == 1 ? 0 : 1;
  fill(queue, x, [=] __device__(int row, int i) { return x.row(row)[i] * factors.row(row)[i * step]; });
}

void scale(Queue& queue, Tensor x, float factor) {
  fill(queue, x, [=] __device__(int row, int i) { return x.row(row)[i] * factor; });
}

void activate(Queue& queue, Tensor x, Activation activation) {
  fill(queue, x, [=] __device__(int row, int i) { return activated(activation, x.row(row)[i]); });
}

void normalize(Queue& queue, Tensor x, const Norm& norm, Tensor out) {
  launch(queue, {x.rows}, Normalize{x, NormView::of(&norm), out});
}

void softmax(Queue& queue, Tensor x) { launch(queue, {x.rows}, Softmax{x}); }

void power(Queue& queue, Tensor complex, bool root, Tensor out) {
  fill(queue, out, [=] __device__(int row, int i) {
    const float real = complex.row(row)[i];
    const float imaginary = complex.row(row)[complex.columns / 2 + i];
    const float square = real * real + imaginary * imaginary;
    return root ? std::sqrt(square) : square;
  });
}

void rotary_angles(Queue& queue, const Rotary& rotary, Table<const int> positions, Tensor out) {
  const Tensor frequencies = rotary.frequencies;
  const float factor = rotary.scale;
  fill(queue, out, [=] __device__(int row, int i) {
    const float angle = static_cast<float>(positions[row]) * frequencies.data[i % frequencies.columns];
    return factor * (i < frequencies.columns ? std::cos(angle) : std::sin(angle));
  });
}

}  // namespace myna::cuda
