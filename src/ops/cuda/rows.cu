#include "ops/cuda/rows.h"

#include "ops/cuda/kernels/activations.cuh"
#include "ops/cuda/kernels/each.cuh"
#include "ops/cuda/kernels/reduce.cuh"

namespace myna::cuda {
namespace {

struct Moments {
  float mean = 0;
  float inverse_deviation = 1;
};

// A Norm without its ownership. The default changes nothing.
struct NormView {
  static NormView of(const Norm& norm) { return {norm.scale.data, norm.shift.data, norm.epsilon, norm.centered}; }

  // kTeam threads share the work, of which this is number `member`. `total` adds up a value of each.
  template <int kTeam, class Total>
  __device__ Moments measure(const float* values, int count, int member, const Total& total) const {
    if (scale == nullptr) return {};
    float mean = 0;
    if (centered) {
      for (int i = member; i < count; i += kTeam) mean += values[i];
      mean = total(mean) / static_cast<float>(count);
    }
    float squares = 0;
    for (int i = member; i < count; i += kTeam) squares += (values[i] - mean) * (values[i] - mean);
    return {mean, 1 / std::sqrt(total(squares) / static_cast<float>(count) + epsilon)};
  }

  __device__ float apply(const Moments& moments, const float* values, int i) const {
    if (scale == nullptr) return values[i];
    return (values[i] - moments.mean) * moments.inverse_deviation * scale[i] + (shift == nullptr ? 0 : shift[i]);
  }

  const float* scale = nullptr;
  const float* shift = nullptr;
  float epsilon = 0;
  bool centered = false;
};

// A block a row.
struct Normalize {
  static constexpr int kThreads = 256;
  using Shared = BlockReducer<kThreads>;

  __device__ void operator()(Shared& block) const {
    const float* values = x.row(block_x());
    const Moments moments =
        norm.measure<kThreads>(values, x.columns, thread_index(), [&](float part) { return block.reduce<Sum>(part); });
    for (int i = thread_index(); i < x.columns; i += kThreads) out.row(block_x())[i] = norm.apply(moments, values, i);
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

// A warp a head of a row.
struct RotateHeads {
  static constexpr int kWarps = 4;
  static constexpr int kThreads = kWarps * kLanes;

  __device__ void operator()() const {
    const int first = (block_y() * kWarps + warp_index()) * head_size;
    if (first >= x.columns) return;
    float* head = x.row(block_x()) + first;
    const Moments moments =
        norm.measure<kLanes>(head, head_size, lane_index(), [](float part) { return reduce_lanes<Sum>(part); });
    sync_warp();
    const int count = angles.columns / 2;
    for (int i = lane_index(); i < count; i += kLanes) {
      const float real = norm.apply(moments, head, i);
      const float imaginary = norm.apply(moments, head, count + i);
      const float cosine = angles.row(block_x())[i];
      const float sine = angles.row(block_x())[count + i];
      head[i] = real * cosine - imaginary * sine;
      head[count + i] = real * sine + imaginary * cosine;
    }
    for (int i = 2 * count + lane_index(); i < head_size; i += kLanes) head[i] = norm.apply(moments, head, i);
  }

  Tensor x, angles;
  NormView norm;
  int head_size;
};

}  // namespace

void copy(Queue& queue, Tensor from, Tensor to) {
  fill(queue, to, [=] __device__(int row, int i) { return from.row(row)[i]; });
}

void gather_rows(Queue& queue, Tensor x, Table<const int> rows, Tensor out) {
  fill(queue, out, [=] __device__(int row, int i) { return x.row(rows[row])[i]; });
}

void add(Queue& queue, Tensor x, Tensor addend) {
  fill(queue, x, [=] __device__(int row, int i) { return x.row(row)[i] + addend.row(row)[i]; });
}

void scale(Queue& queue, Tensor x, float factor) {
  fill(queue, x, [=] __device__(int row, int i) { return x.row(row)[i] * factor; });
}

void activate(Queue& queue, Tensor x, Activation activation) {
  fill(queue, x, [=] __device__(int row, int i) { return activated(activation, x.row(row)[i]); });
}

void normalize(Queue& queue, Tensor x, const Norm& norm, Tensor out) {
  launch(queue, {x.rows}, Normalize{x, NormView::of(norm), out});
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

void rotate_heads(Queue& queue, Tensor x, int head_size, Tensor angles, const Norm* norm) {
  launch(queue, {x.rows, divide_up(x.columns / head_size, RotateHeads::kWarps)},
         RotateHeads{x, angles, norm == nullptr ? NormView() : NormView::of(*norm), head_size});
}

}  // namespace myna::cuda
