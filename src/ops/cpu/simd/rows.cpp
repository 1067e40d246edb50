#include "ops/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/cpu/simd/rows.cpp"
#include <hwy/foreach_target.h>
// Highway's other headers must follow that one.
#include <hwy/contrib/math/math-inl.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "ops/cpu/simd/rounding-inl.h"

HWY_BEFORE_NAMESPACE();
namespace myna::cpu::HWY_NAMESPACE {
namespace {

// A file's bytes may start at any address, so they are copied in and out as bytes.
template <class T>
void widen_row(const std::byte* from, int count, float* to) {
  HWY_ALIGN std::byte part[kVectorBytes] = {};
  int i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    std::memcpy(part, from + i * sizeof(T), kLanes * sizeof(T));
    store(load_as_floats<T>(part), to + i);
  }
  std::memcpy(part, from + i * sizeof(T), (count - i) * sizeof(T));
  store(load_as_floats<T>(part), to + i, count - i);
}

template <class T>
void narrow_row(const float* from, int count, std::byte* to) {
  int i = 0;
  for (; i + kLanes <= count; i += kLanes) store_floats_as<T>(load(from + i), to + i * sizeof(T));
  HWY_ALIGN std::byte part[kVectorBytes];
  store_floats_as<T>(load(from + i, count - i), part);
  std::memcpy(to + i * sizeof(T), part, (count - i) * sizeof(T));
}

void to_floats(ElementType type, const std::byte* from, int count, float* to) {
  if (type == ElementType::f16) return widen_row<hwy::float16_t>(from, count, to);
  if (type == ElementType::bf16) return widen_row<hwy::bfloat16_t>(from, count, to);
  widen_row<float>(from, count, to);
}

void from_floats(ElementType type, const float* from, int count, std::byte* to) {
  if (type == ElementType::f16) return narrow_row<hwy::float16_t>(from, count, to);
  if (type == ElementType::bf16) return narrow_row<hwy::bfloat16_t>(from, count, to);
  narrow_row<float>(from, count, to);
}

// kGroup is the size of groups that are one run, so that the compiler unrolls their loops, or else 0.
template <int kGroup>
void quantize_groups(const float* from, int count, ByteRounding rounding, std::byte* to) {
  if constexpr (kGroup > 0) rounding.group = rounding.run = kGroup;
  const int group_bytes = rounding.group_bytes();
  for (int i = 0; i < count; i += rounding.group, to += group_bytes) round_group(from + i, rounding, to);
}

void quantize(const float* from, int count, const ByteRounding& rounding, std::byte* to) {
  if (rounding.group == 16) return quantize_groups<16>(from, count, rounding, to);
  if (rounding.run == 32) return quantize_groups<32>(from, count, rounding, to);
  if (rounding.run == 128) return quantize_groups<128>(from, count, rounding, to);
  quantize_groups<0>(from, count, rounding, to);
}

void round_to_shorts(const float* from, int count, std::byte* to) {
  constexpr int kChains = 4;  // Independent sums, which hide each other's latency.
  Floats squares[kChains];
  Floats largest = splat(0);
  const auto measure = [&](Floats x, int chain) HWY_ATTR {
    squares[chain] = hn::MulAdd(x, x, squares[chain]);
    return hn::Abs(x);
  };
  MYNA_UNROLL for (Floats& sum : squares) sum = splat(1e-30F);
  int first = 0;
  for (; first + kChains * kLanes <= count; first += kChains * kLanes) {
    Floats sizes[kChains];
    MYNA_UNROLL for (int c = 0; c < kChains; ++c) sizes[c] = measure(load(from + first + c * kLanes), c);
    largest = hn::Max(largest, hn::Max(hn::Max(sizes[0], sizes[1]), hn::Max(sizes[2], sizes[3])));
  }
  for (; first < count; first += kLanes) largest = hn::Max(largest, measure(load(from + first, count - first), 0));
  const float square =
      hn::ReduceSum(kFloats, hn::Add(hn::Add(squares[0], squares[1]), hn::Add(squares[2], squares[3])));
  const float step =
      std::max(std::sqrt(square) * (1 / kShortLength), hn::ReduceMax(kFloats, largest) * (1 / kLargestShort));
  const Floats inverse = splat(1 / step);
  const auto biased = [&](Floats x) HWY_ATTR { return hn::MulAdd(x, inverse, splat(kRoundingBias)); };
  auto* out = reinterpret_cast<std::int16_t*>(to);
  for (first = 0; first + 2 * kLanes <= count; first += 2 * kLanes)
    hn::StoreU(low_shorts(biased(load(from + first)), biased(load(from + first + kLanes))), kShorts, out + first);
  const hn::Half<decltype(kShorts)> half;
  for (; first < count; first += kLanes) {
    const Floats last = biased(load(from + first, count - first));
    hn::StoreU(hn::LowerHalf(half, low_shorts(last, last)), half, out + first);
  }

  const int crossed_bytes = crossed_pairs(count) * kQuad;
  Ints crossed = hn::Zero(kInts);
  for (int i = 0; i < crossed_bytes; i += kVectorBytes)
    crossed = PlainDot::add_shorts(crossed, load_quads(to + i), load_quads(to + crossed_bytes + i));
  const ShortTail tail{step, crossed_bytes == 0 ? 0 : hn::ReduceSum(kInts, crossed)};
  std::memcpy(to + short_codes_bytes(count), &tail, sizeof tail);
}

template <InputActivation kActivation>
void activate_input_by(const Prologue& prologue, const float* from, int count, float* to) {
  const Floats slope = splat(prologue.slope);
  const Tensor snake = prologue.snake, affine = prologue.affine;
  for (int i = 0; i < count; i += kLanes) {
    Floats x = load(from + i, count - i);
    if (!affine.empty()) x = hn::MulAdd(x, load(affine.row(0) + i, count - i), load(affine.row(1) + i, count - i));
    if constexpr (kActivation == InputActivation::leaky_relu) x = hn::Max(x, hn::Mul(x, slope));
    if constexpr (kActivation == InputActivation::elu) x = keep_nan(x, elu(x));
    if constexpr (kActivation == InputActivation::snake) {
      const Floats angle = hn::Mul(x, load(snake.row(0) + i, count - i));
      x = hn::MulAdd(squared_sine(angle), load(snake.row(1) + i, count - i), x);
    }
    store(x, to + i, count - i);
  }
}

void activate_input(const Prologue& prologue, const float* from, int count, float* to) {
  using enum InputActivation;
  switch (prologue.activation) {
    case none: return activate_input_by<none>(prologue, from, count, to);
    case leaky_relu: return activate_input_by<leaky_relu>(prologue, from, count, to);
    case elu: return activate_input_by<elu>(prologue, from, count, to);
    case snake: return activate_input_by<snake>(prologue, from, count, to);
  }
}

void add_scaled(float* x, const float* addend, float factor, int count) {
  for (int i = 0; i < count; i += kLanes)
    store(hn::MulAdd(load(addend + i, count - i), splat(factor), load(x + i, count - i)), x + i, count - i);
}

void scale(float* x, float factor, int count) {
  for (int i = 0; i < count; i += kLanes) store(hn::Mul(load(x + i, count - i), splat(factor)), x + i, count - i);
}

void multiply(float* x, const float* factors, int count) {
  for (int i = 0; i < count; i += kLanes)
    store(hn::Mul(load(x + i, count - i), load(factors + i, count - i)), x + i, count - i);
}

float largest(const float* x, int count) {
  Floats most = splat(0);
  for (int i = 0; i < count; i += kLanes) {
    const Floats values = load(x + i, count - i);
    most = hn::IfThenElse(hn::Gt(values, most), values, most);  // NaN is passed over on every target.
  }
  return hn::ReduceMax(kFloats, most);
}

void log_power(const float* power, int count, float floor, const LogScale& scale, float* out) {
  for (int i = 0; i < count; i += kLanes) {
    const Floats values = load(power + i, count - i);
    const Floats level = hn::Log(kFloats, hn::IfThenElse(hn::Gt(values, splat(floor)), values, splat(floor)));
    store(hn::MulAdd(level, splat(scale.slope), splat(scale.offset)), out + i, count - i);
  }
}

// One output row of a depthwise convolution, from kVectors vectors of channels that start at `first`.
template <int kVectors>
HWY_INLINE void sum_taps_at(Tensor x, const DepthwiseFilter& filter, const int* sources, int first, int count,
                            float* out) {
  Floats sums[kVectors];
  MYNA_UNROLL for (int v = 0; v < kVectors; ++v) sums[v] = load(filter.bias.data + first + v * kLanes, count);
  for (int tap = 0; tap < filter.taps.rows; ++tap) {
    if (sources[tap] < 0) continue;
    const float* values = x.row(sources[tap]) + first;
    const float* weights = filter.taps.row(tap) + first;
    MYNA_UNROLL for (int v = 0; v < kVectors; ++v) {
      sums[v] = hn::MulAdd(load(values + v * kLanes, count), load(weights + v * kLanes, count), sums[v]);
    }
  }
  MYNA_UNROLL for (int v = 0; v < kVectors; ++v) store(sums[v], out + first + v * kLanes, count);
}

void sum_taps(Tensor x, const DepthwiseFilter& filter, const int* sources, float* out) {
  constexpr int kVectors = 8;
  int first = 0;
  for (; first + kVectors * kLanes <= x.columns; first += kVectors * kLanes)
    sum_taps_at<kVectors>(x, filter, sources, first, kLanes, out);
  for (; first < x.columns; first += kLanes) sum_taps_at<1>(x, filter, sources, first, x.columns - first, out);
}

void normalize(const float* x, const Norm& norm, float* out) {
  const int count = norm.scale.columns;
  const float* scale = norm.scale.data;
  const float* shift = norm.shift.data;
  Floats sums = splat(0);
  for (int i = 0; norm.centered && i < count; i += kLanes) sums = hn::Add(sums, load(x + i, count - i));
  const Floats mean = splat(hn::ReduceSum(kFloats, sums) / static_cast<float>(count));

  Floats squares = splat(0);
  for (int i = 0; i < count; i += kLanes) {
    const Floats deviation =
        hn::Sub(count - i >= kLanes ? load(x + i) : hn::LoadNOr(mean, kFloats, x + i, count - i), mean);
    squares = hn::MulAdd(deviation, deviation, squares);
  }
  const Floats inverse =
      splat(1 / std::sqrt(hn::ReduceSum(kFloats, squares) / static_cast<float>(count) + norm.epsilon));

  for (int i = 0; i < count; i += kLanes) {
    const Floats standard = hn::Mul(hn::Sub(load(x + i, count - i), mean), inverse);
    const Floats offset = shift != nullptr ? load(shift + i, count - i) : splat(0);
    store(hn::MulAdd(standard, load(scale + i, count - i), offset), out + i, count - i);
  }
}

// kVectors vectors of columns from `first`, each of `count` lanes.
template <int kVectors>
HWY_INLINE void sum_columns_at(Tensor x, int first, int count, const float* origin, float* sums, float* squares) {
  Floats origins[kVectors], own_sums[kVectors], own_squares[kVectors];
  MYNA_UNROLL for (int v = 0; v < kVectors; ++v) {
    origins[v] = load(origin + first + v * kLanes, count);
    own_sums[v] = own_squares[v] = splat(0);
  }
  for (int row = 0; row < x.rows; ++row) {
    MYNA_UNROLL for (int v = 0; v < kVectors; ++v) {
      const Floats value = hn::Sub(load(x.row(row) + first + v * kLanes, count), origins[v]);
      own_sums[v] = hn::Add(own_sums[v], value);
      own_squares[v] = hn::MulAdd(value, value, own_squares[v]);
    }
  }
  MYNA_UNROLL for (int v = 0; v < kVectors; ++v) {
    store(own_sums[v], sums + first + v * kLanes, count);
    store(own_squares[v], squares + first + v * kLanes, count);
  }
}

void sum_columns(Tensor x, const float* origin, float* sums, float* squares) {
  constexpr int kVectors = 2 * kTileVectors;
  int first = 0;
  for (; first + kVectors * kLanes <= x.columns; first += kVectors * kLanes)
    sum_columns_at<kVectors>(x, first, kLanes, origin, sums, squares);
  for (; first < x.columns; first += kLanes) sum_columns_at<1>(x, first, x.columns - first, origin, sums, squares);
}

void softmax(float* x, int count) {
  const Floats lowest = splat(std::numeric_limits<float>::lowest());
  Floats largest = lowest;
  for (int i = 0; i < count; i += kLanes) largest = hn::Max(largest, hn::LoadNOr(lowest, kFloats, x + i, count - i));
  largest = hn::MaxOfLanes(kFloats, largest);

  Floats sums = splat(0);
  for (int i = 0; i < count; i += kLanes) {
    const Floats power = exp2(hn::Mul(hn::Sub(hn::LoadNOr(lowest, kFloats, x + i, count - i), largest), splat(kLog2E)));
    sums = hn::Add(sums, power);
    store(power, x + i, count - i);
  }
  const Floats inverse = splat(1 / hn::ReduceSum(kFloats, sums));
  for (int i = 0; i < count; i += kLanes) store(hn::Mul(load(x + i, count - i), inverse), x + i, count - i);
}

void power(const float* complex, int count, bool root, float* out) {
  for (int i = 0; i < count; i += kLanes) {
    const Floats real = load(complex + i, count - i);
    const Floats imaginary = load(complex + count + i, count - i);
    const Floats square = hn::MulAdd(real, real, hn::Mul(imaginary, imaginary));
    store(root ? hn::Sqrt(square) : square, out + i, count - i);
  }
}

void rotate(float* head, const float* angles, int count) {
  for (int i = 0; i < count; i += kLanes) {
    const Floats real = load(head + i, count - i);
    const Floats imaginary = load(head + count + i, count - i);
    const Floats cosine = load(angles + i, count - i);
    const Floats sine = load(angles + count + i, count - i);
    store(hn::NegMulAdd(imaginary, sine, hn::Mul(real, cosine)), head + i, count - i);
    store(hn::MulAdd(real, sine, hn::Mul(imaginary, cosine)), head + count + i, count - i);
  }
}

// Folds a vector of columns down the rows.
template <class Fold>
HWY_INLINE Floats fold_rows(Tensor x, int first, Floats start, const Fold& fold) {
  for (int row = 0; row < x.rows; ++row) start = fold(start, load(x.row(row) + first, x.columns - first));
  return start;
}

Floats statistic_of(Tensor x, int first, Statistic statistic) {
  if (statistic == Statistic::largest_magnitude)
    return fold_rows(x, first, splat(0),
                     [](Floats most, Floats value) HWY_ATTR { return hn::Max(most, hn::Abs(value)); });
  if (statistic == Statistic::largest) {
    return fold_rows(x, first, load(x.data + first, x.columns - first),
                     [](Floats most, Floats value) HWY_ATTR { return hn::Max(most, value); });
  }
  const Floats total =
      fold_rows(x, first, splat(0), [](Floats sum, Floats value) HWY_ATTR { return hn::Add(sum, value); });
  const Floats mean = hn::Div(total, splat(static_cast<float>(x.rows)));
  if (statistic == Statistic::mean) return mean;
  const Floats squares = fold_rows(x, first, splat(0), [mean](Floats sum, Floats value) HWY_ATTR {
    return hn::MulAdd(hn::Sub(value, mean), hn::Sub(value, mean), sum);
  });
  return hn::Sqrt(hn::Div(squares, splat(static_cast<float>(std::max(1, x.rows - 1)))));
}

void pool(Tensor x, Statistic statistic, float* out) {
  for (int i = 0; i < x.columns; i += kLanes) store(statistic_of(x, i, statistic), out + i, x.columns - i);
}

RowKernels kernels(const Target& /*target*/) {
  return {to_floats, from_floats, quantize,  round_to_shorts, activate_input, add_scaled, scale, multiply, largest,
          log_power, sum_taps,    normalize, sum_columns,     pool,           softmax,    power, rotate};
}

}  // namespace
}  // namespace myna::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace myna::cpu {

RowKernels row_kernels(const Target& target) { return MYNA_FOR_TARGET(target, kernels); }

}  // namespace myna::cpu
#endif
