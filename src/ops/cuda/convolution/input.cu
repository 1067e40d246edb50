#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numbers>

#include "ops/cuda/convolution/kernels.h"
#include "ops/cuda/kernels/each.cuh"
#include "ops/cuda/kernels/reduce.cuh"

// What a convolution does to its input before the product: padding, activation, narrowing and unfolding.
namespace myna::cuda {
namespace {

// The square has a period of pi. Taylor's series is good to 6e-8 within half of that from zero, and unlike the
// library's sine it has no branches. An angle too large to have a phase gives some value from 0 to 1.
__device__ float squared_sine(float angle) {
  constexpr float kPi = std::numbers::pi_v<float>;
  constexpr auto kRestOfPi = static_cast<float>(std::numbers::pi - kPi);
  const float periods = std::rint(angle * std::numbers::inv_pi_v<float>);
  const float phase = std::clamp(std::fma(-periods, kRestOfPi, std::fma(-periods, kPi, angle)), -kPi / 2, kPi / 2);
  float series = 1.0F / 39916800;
#pragma unroll
  for (const float term : {1.0F / 362880, 1.0F / 5040, 1.0F / 120, 1.0F / 6, 1.0F})
    series = std::fma(series, -phase * phase, term);
  return series * phase * (series * phase);
}

// Only Snake reads the frequencies and the gains. The choice is outside the loop, so that the values' work overlaps.
template <std::size_t kCount, class Values = std::array<float, kCount>>
__device__ Values activated(const Prologue& prologue, std::array<float, kCount> x, const Values& frequencies,
                            const Values& gains) {
  const auto each = [&](const auto& value) {
#pragma unroll
    for (int i = 0; i < int{kCount}; ++i) x[i] = value(i);
    return x;
  };
  switch (prologue.activation) {
    case InputActivation::leaky_relu: return each([&](int i) { return x[i] < 0 ? prologue.slope * x[i] : x[i]; });
    case InputActivation::elu: return each([&](int i) { return x[i] < 0 ? std::expm1(x[i]) : x[i]; });
    case InputActivation::snake:
      return each([&](int i) { return x[i] + gains[i] * squared_sine(frequencies[i] * x[i]); });
    default: return x;
  }
}

// One value of a row, through the whole prologue.
__device__ float activated(const Prologue& prologue, const float* values, int channel) {
  float x = values[channel];
  if (!prologue.affine.empty()) x = std::fma(x, prologue.affine.row(0)[channel], prologue.affine.row(1)[channel]);
  const bool is_snake = prologue.activation == InputActivation::snake;
  const auto snake = [&](int row) { return std::array{is_snake ? prologue.snake.row(row)[channel] : 0.0F}; };
  return activated(prologue, std::array{x}, snake(0), snake(1))[0];
}

// A row of a padded sequence, or null where it is all zeros.
__device__ const float* padded_row(const UnfoldedInput& input, int sequence, int position) {
  const int index = position - input.shape.left_padding;
  if (index < 0) return input.prologue.history.empty() ? nullptr : input.prologue.history.row(position);
  return index < input.length() ? input.x.row(sequence * input.length() + index) : nullptr;
}

// The unit that brings `largest` to between 2^7 and 2^15. Units are 2^8 apart, so that neighbouring rows mostly have
// the same one, and the implicit product need not rescale them.
__device__ float coarse_unit_for(float largest) {
  constexpr int kFractionBits = 23;
  const int exponent = std::bit_cast<int>(largest) >> kFractionBits;
  return std::bit_cast<float>((std::max(exponent - 14, 0) | 7) << kFractionBits);
}

// A team of neighbouring lanes takes a row, in rounds of kAtOnce times four channels a lane. If kAligned, every four
// channels are whole and lie on 16 bytes.
template <bool kAligned>
struct NarrowInput {
  static constexpr int kThreads = 256;
  static constexpr int kAtOnce = 3;
  using Round = std::array<float, 4 * kAtOnce>;

  __device__ Round load_round(const float* values, int first) const {
    Round round;
#pragma unroll
    for (int i = 0; i < kAtOnce; ++i) {
      const int channel = first + 4 * team * i;
      const int left = values == nullptr ? 0 : out.channels - channel;
      const auto four = kAligned && left > 0 ? load_vector<4>(values + channel) : Vector<float, 4>{};
#pragma unroll
      for (int j = 0; j < 4; ++j) round[4 * i + j] = !kAligned && j < left ? values[channel + j] : four[j];
    }
    return round;
  }

  __device__ Round activated_round(const float* values, int first) const {
    const Prologue& prologue = input.prologue;
    const bool is_snake = prologue.activation == InputActivation::snake;
    Round raw = load_round(values, first);
    if (!prologue.affine.empty() && values != nullptr) {
      const Round scales = load_round(prologue.affine.row(0), first);
      const Round shifts = load_round(prologue.affine.row(1), first);
#pragma unroll
      for (int i = 0; i < 4 * kAtOnce; ++i) raw[i] = std::fma(raw[i], scales[i], shifts[i]);
    }
    return activated(prologue, raw, load_round(is_snake ? prologue.snake.row(0) : nullptr, first),
                     load_round(is_snake ? prologue.snake.row(1) : nullptr, first));
  }

  // Infinity and NaN do not count, so that they spoil only the outputs that read them.
  __device__ static float largest_of(const Round& round, float largest) {
#pragma unroll
    for (const float value : round) {
      if (std::abs(value) < kInfinity) largest = std::max(largest, std::abs(value));
    }
    return largest;
  }

  __device__ void store_round(const Round& round, float factor, int row, int first) const {
#pragma unroll
    for (int i = 0; i < kAtOnce; ++i) {
      const int channel = first + 4 * team * i;
      const auto pair = [&](int j) { return narrow(round[4 * i + j] * factor, round[4 * i + j + 1] * factor); };
      const Vector<Halves, 2> four{{pair(0), pair(2)}};
      if (channel < out.width) store_vector(four, pairs + (std::int64_t{row} * out.width + channel) / 2);
    }
  }

  __device__ void operator()() const {
    const int row = block_x() * (kThreads / team) + thread_index() / team;
    const bool exists = row < out.batch * out.padded_length;
    const float* values = exists ? padded_row(input, row / out.padded_length, row % out.padded_length) : nullptr;
    const int step = 4 * team * kAtOnce;

    int first = 4 * (thread_index() % team);
    Round round = activated_round(values, first);
    float largest = largest_of(round, 0);
    while (first + step < out.width) largest = largest_of(round = activated_round(values, first += step), largest);
    for (int distance = team / 2; distance > 0; distance /= 2)
      largest = std::max(largest, shuffle_xor(largest, distance));
    if (!exists) return;

    // The rounds are stored backwards, because the last is still in registers.
    const float unit = coarse_unit_for(largest);
    if (thread_index() % team == 0) units[row] = unit;
    store_round(round, 1 / unit, row, first);
    while ((first -= step) >= 0) store_round(activated_round(values, first), 1 / unit, row, first);
  }

  UnfoldedInput input;
  NarrowedInput out;
  Halves* pairs;
  float* units;
  int team;
};

// A warp writes a row, in pieces of kPiece values that lie within one tap. The row gets the largest of its taps' units.
template <int kPiece>
struct UnfoldHalves {
  static constexpr int kWarps = 4;
  static constexpr int kThreads = kWarps * kLanes;
  static constexpr int kAtOnce = 4;
  using Piece = std::conditional_t<kPiece == 1, std::uint16_t, Vector<Halves, 4>>;

  __device__ static Piece rescaled(Piece piece, float ratio) {
    if constexpr (kPiece == 1) {
      return multiply(piece, narrow(ratio, ratio));
    } else {
#pragma unroll
      for (Halves& pair : piece) pair = multiply(pair, narrow(ratio, ratio));
      return piece;
    }
  }

  __device__ void operator()() const {
    const int row = block_x() * kWarps + warp_index();
    if (row >= rows.rows) return;
    const int top = input.first_tap(rows.first_row + row);
    float unit = 0;
    for (int tap = lane_index(); tap < input.taps; tap += kLanes)
      unit = std::max(unit, input.units[top + tap * input.dilation]);
    unit = reduce_lanes<Largest>(unit);
    if (lane_index() == 0) units[row] = unit;

    const int tap_pieces = input.channels / kPiece;
    const float factor = 1 / unit;
    for (int first = lane_index(); first < row_pieces; first += kAtOnce * kLanes) {
      std::array<Piece, kAtOnce> loaded{};
      std::array<float, kAtOnce> own_units{};
#pragma unroll
      for (int i = 0; i < kAtOnce; ++i) {
        const int tap = (first + i * kLanes) / tap_pieces;
        if (tap >= input.taps) continue;
        const int source = top + tap * input.dilation;
        loaded[i] = reinterpret_cast<const Piece*>(input.row(source))[(first + i * kLanes) % tap_pieces];
        own_units[i] = input.units[source];
      }
#pragma unroll
      for (int i = 0; i < kAtOnce; ++i) {
        if (first + i * kLanes < row_pieces)
          pieces[std::int64_t{row} * row_pieces + first + i * kLanes] = rescaled(loaded[i], own_units[i] * factor);
      }
    }
  }

  NarrowedInput input;
  RowRange rows;
  Piece* pieces;
  float* units;
  int row_pieces;
};

template <int kPiece>
void launch_unfolding(Queue& queue, const NarrowedInput& input, RowRange rows, Halves* pairs, float* units, int width) {
  using Kernel = UnfoldHalves<kPiece>;
  launch(queue, {divide_up(rows.rows, Kernel::kWarps)},
         Kernel{input, rows, reinterpret_cast<Kernel::Piece*>(pairs), units, width / kPiece});
}

}  // namespace

void apply_prologue(Queue& queue, const Prologue& prologue, Tensor x, Tensor out) {
  fill(queue, out, [=] __device__(int row, int channel) { return activated(prologue, x.row(row), channel); });
}

NarrowedInput narrow_input(Queue& queue, Scratch& scratch, const UnfoldedInput& input) {
  const ConvShape& shape = input.shape;
  const int rows = shape.batch * input.padded_length();
  const int width = round_up(input.x.columns, NarrowedInput::kWidthMultiple);
  auto* pairs = scratch.take<Halves>(static_cast<std::size_t>(rows) * width / 2);
  auto* units = scratch.take<float>(rows);
  const NarrowedInput out{.pairs = pairs,
                          .units = units,
                          .channels = input.x.columns,
                          .width = width,
                          .batch = shape.batch,
                          .padded_length = input.padded_length(),
                          .output_length = input.output_length(),
                          .taps = shape.taps,
                          .stride = shape.stride,
                          .dilation = shape.dilation};

  using Aligned = NarrowInput<true>;
  const int team = std::min<int>(std::bit_ceil<unsigned>(divide_up(width, 4 * Aligned::kAtOnce)), kLanes);
  const Grid grid{divide_up(rows, Aligned::kThreads / team)};
  const Prologue& prologue = input.prologue;
  if (std::ranges::all_of(std::array{input.x, prologue.history, prologue.snake, prologue.affine}, is_in_fours)) {
    launch(queue, grid, Aligned{input, out, pairs, units, team});
  } else {
    launch(queue, grid, NarrowInput<false>{input, out, pairs, units, team});
  }
  return out;
}

Tensor unfold_floats(Queue& queue, Scratch& scratch, const UnfoldedInput& input, RowRange rows) {
  const int inputs = input.shape.taps * input.x.columns;
  const int output_length = input.output_length();
  const Tensor out = scratch.tensor(rows.rows, round_up(inputs, kTileInputs));
  fill(queue, out, [=] __device__(int row, int column) {
    if (column >= inputs) return 0.0F;
    row += rows.first_row;
    const int channel = column % input.x.columns;
    const int position = row % output_length * input.shape.stride + column / input.x.columns * input.shape.dilation;
    const float* values = padded_row(input, row / output_length, position);
    return values == nullptr ? 0.0F : activated(input.prologue, values, channel);
  });
  return out.slice_columns(0, inputs);
}

NarrowedInput unfold_halves(Queue& queue, Scratch& scratch, const NarrowedInput& input, RowRange rows) {
  const int width = round_up(input.taps * input.channels, kTileInputs);
  NarrowedInput out{.channels = width, .width = width, .padded_length = rows.rows, .output_length = rows.rows};
  if (input.taps == 1 && input.stride == 1 && input.width == width && rows.first_row == 0) {
    out.pairs = input.pairs;
    out.units = input.units;
    return out;
  }
  auto* pairs = scratch.take<Halves>(static_cast<std::size_t>(rows.rows) * width / 2);
  auto* units = scratch.take<float>(rows.rows);
  (input.channels % 8 == 0 ? launch_unfolding<8> : launch_unfolding<1>)(queue, input, rows, pairs, units, width);
  out.pairs = pairs;
  out.units = units;
  return out;
}

}  // namespace myna::cuda
