// Rounding rows of floats to bytes.
#if defined(MYNA_ROUNDING_INL_H) == defined(HWY_TARGET_TOGGLE)  // Once for each instruction set.
#ifdef MYNA_ROUNDING_INL_H
#undef MYNA_ROUNDING_INL_H
#else
#define MYNA_ROUNDING_INL_H
#endif

#include "ops/cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace myna::cpu::HWY_NAMESPACE {

inline constexpr float kMaxCode = 127;
inline constexpr float kLeastPeak = 1e-20F;  // A step is never zero, so that it can be inverted.

// The larger of two vectors without signs. They are compared as integers, among which NaN is the largest, so a NaN
// reaches its group's scale and is not rounded to a plausible code.
template <class Vector>
HWY_INLINE Vector larger_magnitude(Vector first, Vector second) {
  const hn::DFromV<Vector> floats;
  const hn::RebindToSigned<decltype(floats)> bits;
  return hn::BitCast(floats, hn::Max(hn::BitCast(bits, first), hn::BitCast(bits, second)));
}

template <class Vector>
HWY_INLINE float largest_lane(Vector magnitudes) {
  const hn::RebindToSigned<hn::DFromV<Vector>> bits;
  return std::bit_cast<float>(hn::ReduceMax(bits, hn::BitCast(bits, magnitudes)));
}

HWY_INLINE float largest_magnitude(const float* values, int count) {
  Floats largest = splat(kLeastPeak);
  for (int i = 0; i < count; i += kLanes) largest = larger_magnitude(largest, hn::Abs(load(values + i)));
  return largest_lane(largest);
}

// What must map to kMaxCode if the products with weights of 8 bits are to fit 16-bit halves. Rounding can add a half to
// each code. Two neighbours then add up to 128 at most, since one instruction multiplies them by up to 255 and
// saturates. The 8 codes of one half of a run add up to 255 at most, since they meet weights from -128 to 127.
HWY_INLINE float bounded_magnitude(const float* values, int count) {
  constexpr float kMostInHalf = 251;
  const hn::CappedTag<float, 2 * kQuad> quads;
  auto largest = hn::Set(quads, kLeastPeak);
  for (int first = 0; first < count; first += ByteRounding::kStep) {
    auto halves = hn::Zero(quads);
    MYNA_UNROLL for (std::size_t i = 0; i < ByteRounding::kStep; i += hn::MaxLanes(quads)) {
      const auto sizes = hn::Abs(hn::LoadU(quads, values + first + i));
      const auto pairs = hn::Add(sizes, hn::Reverse2(quads, sizes));
      largest = larger_magnitude(largest, pairs);
      halves = hn::Add(halves, pairs);
    }
    if constexpr (kLanes > kQuad) halves = hn::Add(halves, hn::ConcatLowerUpper(quads, halves, halves));
    largest = larger_magnitude(largest, hn::Mul(halves, hn::Set(quads, kMaxCode / kMostInHalf)));
  }
  return largest_lane(largest);
}

// Writes the nearest signed byte to each value times `inverse`, and returns their sums by lane.
HWY_INLINE Ints round_to_bytes(const float* values, int count, float inverse, std::byte* codes) {
  Ints sums = hn::Zero(kInts);
  for (int i = 0; i < count; i += kLanes) {
    const Floats biased = hn::MulAdd(load(values + i), splat(inverse), splat(kRoundingBias));
    store_low_bytes(biased, codes + i);
    sums = hn::Add(sums, hn::Sub(hn::BitCast(kInts, biased), hn::BitCast(kInts, splat(kRoundingBias))));
  }
  return sums;
}

// Writes one run, and returns the sum of its codes.
HWY_INLINE int round_run(const float* values, float inverse, const ByteRounding& rounding, std::byte* to) {
  const Ints lanes = round_to_bytes(values, rounding.run, inverse, to + sizeof(std::int32_t));
  const auto zero = static_cast<std::uint32_t>(rounding.zero);
  std::uint32_t sum = 0;  // It is unsigned so that it wraps, as it may when a value is not finite.
  std::uint32_t start = 0;
  if (rounding.in_halves) {
    const auto is_second_pair = hn::TestBit(hn::Iota(kInts, 0), hn::Set(kInts, 2));
    const std::uint32_t both = hn::ReduceSum(kInts, hn::IfThenElse(is_second_pair, hn::ShiftLeft<16>(lanes), lanes));
    const std::uint32_t first = static_cast<std::int16_t>(both);
    const std::uint32_t second = static_cast<std::int16_t>((both - first) >> 16U);
    sum = first + second;
    start = ((-zero * first) & 0xFFFFU) | ((-zero * second) << 16U);
  } else {
    sum = hn::ReduceSum(kInts, lanes);
    start = -zero * sum;
  }
  std::memcpy(to, &start, sizeof start);
  return static_cast<std::int16_t>(sum);
}

// Writes one group of a row, and returns its step.
HWY_INLINE float round_group(const float* values, const ByteRounding& rounding, std::byte* to) {
  const float peak =
      rounding.bounded ? bounded_magnitude(values, rounding.group) : largest_magnitude(values, rounding.group);
  const float step = peak * (1 / kMaxCode);
  int sum = 0;
  std::byte* run = to + sizeof(RowGroup);
  for (int i = 0; i < rounding.group; i += rounding.run, run += rounding.run_bytes())
    sum += round_run(values + i, 1 / step, rounding, run);
  const RowGroup group{step, step * static_cast<float>(sum)};
  std::memcpy(to, &group, sizeof group);
  return step;
}

}  // namespace myna::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
