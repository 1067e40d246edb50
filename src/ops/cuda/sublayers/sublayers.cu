#include "ops/cuda/sublayers/sublayers.h"

#include <cmath>

#include "ops/cuda/attention/attention.h"
#include "ops/cuda/kernels/activations.cuh"
#include "ops/cuda/limits.h"
#include "ops/cuda/products/many_rows.h"
#include "ops/cuda/products/narrowing.cuh"
#include "ops/cuda/sublayers/half_attention.h"

namespace myna::cuda {
namespace {

// Whether no result is larger than both its argument and 1, so that what fits F16 still does after it.
bool keeps_range(Activation activation) { return activation != Activation::relu_squared; }

// In place, for an activation that keeps the range.
struct ActivateHalves {
  static constexpr int kThreads = 128;
  static constexpr int kVectors = 2;  // Of a thread. It stores only after both loads, so that they overlap.
  static constexpr int kBlockPairs = kThreads * kVectors * 4;

  __device__ void activate(Vector<Halves, 4>& vector) const {
    Vector<float, 8> values;
#pragma unroll
    for (int i = 0; i < 8; ++i) values[i] = i % 2 == 0 ? widen(vector[i / 2]).x : widen(vector[i / 2]).y;
    activate_quickly(activation, values);
#pragma unroll
    for (int i = 0; i < 4; ++i) vector[i] = narrow(values[2 * i], values[2 * i + 1]);
  }

  __device__ void operator()() const {
    const std::int64_t first = std::int64_t{block_x()} * kBlockPairs + 4 * thread_index();
    std::array<Vector<Halves, 4>, kVectors> vectors{};
#pragma unroll
    for (int i = 0; i < kVectors; ++i) {
      if (first + 4 * kThreads * i < count) vectors[i] = load_vector<4>(pairs + first + 4 * kThreads * i);
    }
#pragma unroll
    for (int i = 0; i < kVectors; ++i) {
      activate(vectors[i]);
      if (first + 4 * kThreads * i < count) store_vector(vectors[i], pairs + first + 4 * kThreads * i);
    }
  }

  Halves* pairs;
  std::int64_t count;
  Activation activation;
};

void activate_halves(Queue& queue, std::uint16_t* values, std::int64_t count, Activation activation) {
  launch(queue, {static_cast<int>(divide_up<std::int64_t>(count / 2, ActivateHalves::kBlockPairs))},
         ActivateHalves{reinterpret_cast<Halves*>(values), count / 2, activation});
}

// The product of narrowed rows and a layer's weights, which still lacks the rows' units and the bias.
struct RawSums {
  __device__ Four finished(int row, int column, float unit) const {
    Four values = load_vector<4>(sums.row(row) + column);
    const Four offsets = bias == nullptr ? Four{} : load_vector<4>(bias + column);
#pragma unroll
    for (int i = 0; i < 4; ++i) values[i] = values[i] * unit + offsets[i];
    return values;
  }

  Tensor sums;
  const float* bias = nullptr;
};

// A block activates and gates a row, and narrows it under a unit of its own. The row waits in shared memory until its
// largest value is known.
struct NarrowHiddenRows {
  static constexpr int kThreads = 512;
  static constexpr bool kHasSharedTail = true;
  struct alignas(16) Shared : BlockReducer<kThreads> {};

  static int tail_bytes(int columns) { return columns * static_cast<int>(sizeof(float)); }

  __device__ void operator()(Shared& shared) const {
    auto* waiting = reinterpret_cast<float*>(&shared + 1);
    const int row = block_x();
    const float input_unit = input_units[row];
    float largest = 0;
    for (int column = 4 * thread_index(); column < layer.sums.columns; column += 4 * kThreads) {
      const Four gates = up.sums.empty() ? Four{} : up.finished(row, column, input_unit);
      Four values = layer.finished(row, column, input_unit);
      activate_quickly(activation, values);
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        if (!up.sums.empty()) values[i] *= as_gate(activation, gates[i]);
        largest = std::fmax(largest, std::abs(values[i]));
      }
      store_vector(values, waiting + column);
    }
    const float unit = unit_for(shared.reduce<Largest>(largest));
    if (thread_index() == 0) units[row] = unit;
    for (int column = 4 * thread_index(); column < depth; column += 4 * kThreads) {
      const Four values = column < layer.sums.columns ? load_vector<4>(waiting + column) : Four{};
      store_narrowed(values, 1 / unit, out + std::int64_t{row} * depth + column);
    }
  }

  RawSums layer, up;
  const float* input_units;
  Activation activation;
  std::uint16_t* out;
  float* units;
  int depth;  // The columns of `out`.
};

std::span<const Band> bands_of(const Linear& layer) { return CudaMatrix::bands_of(*layer.weights); }

// Whether cuBLASLt can write its outputs straight into dense rows, of F16 or of floats.
bool suits_blas(const Linear& layer) {
  return can_multiply_into(bands_of(layer), BlasOutput<std::uint16_t>()) && is_in_fours(layer.bias);
}

// The hidden rows of a feed-forward sublayer, each with its unit. A language model's can be far beyond F16's range.
NarrowedRows project_with_units(Queue& queue, Blas& blas, Scratch& scratch, Tensor x, const Projection& projection) {
  const int columns = projection.layer.weights->outputs;
  const int depth = round_up(columns, kTileInputs);
  auto* hidden = scratch.take<std::uint16_t>(static_cast<std::size_t>(x.rows) * depth);
  auto* units = scratch.take<float>(x.rows);

  Scratch inner(queue);
  const NarrowedRows normalized = narrow_rows(queue, inner, x, &projection.norm);
  const auto multiply = [&](const Linear& layer) {
    const Tensor sums = inner.tensor(x.rows, columns);
    multiply_into(queue, blas, normalized.halves, bands_of(layer), BlasOutput<float>{sums.data, sums.stride});
    return RawSums{sums, layer.bias.data};
  };
  const RawSums layer = multiply(projection.layer);
  const RawSums up = projection.up == nullptr ? RawSums() : multiply(*projection.up);
  launch(queue, {x.rows}, NarrowHiddenRows{layer, up, normalized.units, projection.activation, hidden, units, depth},
         NarrowHiddenRows::tail_bytes(columns));
  return {{hidden, x.rows, depth}, units};
}

// Whether every query takes a plain softmax over all the keys of its sequence.
bool is_plain(const AttentionOptions& options) {
  return options.mask == Mask::none && options.window == 0 && options.sinks.empty() && !shapes_scores(options);
}

void add_product(Queue& queue, Blas& blas, Tensor x, const NarrowedRows& hidden, const Linear& layer) {
  multiply_many_rows(queue, blas, hidden, bands_of(layer), {x, layer.bias.data, {.residual = x}});
}

}  // namespace

std::uint16_t* Sublayers::project_to_halves(Scratch& scratch, Tensor x, const Norm& norm, const Linear& layer) {
  const int columns = layer.weights->outputs;
  const std::uint16_t* bias = columns % kTileInputs == 0 ? half_projections_.narrowed_bias(norm, layer) : nullptr;
  if (bias == nullptr) return nullptr;
  auto* out = scratch.take<std::uint16_t>(static_cast<std::size_t>(x.rows) * columns);
  Scratch inner(queue_);
  multiply_into(queue_, blas_, narrow_bounded_rows(queue_, inner, x, norm), bands_of(layer),
                BlasOutput<std::uint16_t>{out, columns, bias});
  return out;
}

bool Sublayers::add_feed_forward(Tensor x, const Projection& projection, const Linear& down) {
  const auto& [norm, layer, activation, up] = projection;
  if (x.rows <= kFewRows || !suits_blas(layer) || !suits_blas(down) || (up != nullptr && !suits_blas(*up)))
    return false;
  const int columns = layer.weights->outputs;
  Scratch scratch(queue_);
  const bool is_bounded = up == nullptr && keeps_range(activation);
  if (std::uint16_t* hidden = is_bounded ? project_to_halves(scratch, x, norm, layer) : nullptr) {
    activate_halves(queue_, hidden, std::int64_t{x.rows} * columns, activation);
    add_product(queue_, blas_, x, {{hidden, x.rows, columns}}, down);
    return true;
  }
  const int room = queue_.card().shared_bytes - static_cast<int>(sizeof(NarrowHiddenRows::Shared));
  if (NarrowHiddenRows::tail_bytes(columns) > room) return false;
  add_product(queue_, blas_, x, project_with_units(queue_, blas_, scratch, x, projection), down);
  return true;
}

bool Sublayers::add_uncached_attention(Tensor x, const UncachedAttention& layer, Table<const RowRange> sequences,
                                       int longest) {
  const auto& [head_size, type, options] = layer.form;
  const int width = layer.out.weights->inputs;
  const float scale = options.scale == 0 ? 1 / std::sqrt(static_cast<float>(head_size)) : options.scale;
  const HalfAttention attention{width / head_size, head_size, scale, sequences, longest};
  if (x.rows <= kFewRows || type == CacheType::f32 || !is_plain(options) || !attention.is_supported() ||
      !suits_blas(layer.qkv) || !suits_blas(layer.out))
    return false;

  Scratch scratch(queue_);
  const std::uint16_t* qkv = project_to_halves(scratch, x, layer.norm, layer.qkv);
  if (qkv == nullptr) return false;
  // A mean of values cannot overflow.
  auto* attended = scratch.take<std::uint16_t>(static_cast<std::size_t>(x.rows) * width);
  attend(queue_, attention, qkv, attended);
  add_product(queue_, blas_, x, {{attended, x.rows, width}}, layer.out);
  return true;
}

}  // namespace myna::cuda
