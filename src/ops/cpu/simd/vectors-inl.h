// What all kernels share: vector types, tile sizes, byte products and elementary functions.
#if defined(MYNA_VECTORS_INL_H) == defined(HWY_TARGET_TOGGLE)  // Once for each instruction set.
#ifdef MYNA_VECTORS_INL_H
#undef MYNA_VECTORS_INL_H
#else
#define MYNA_VECTORS_INL_H
#endif

#include <hwy/highway.h>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <numbers>

#include "ops/cpu/simd/targets.h"

HWY_BEFORE_NAMESPACE();
namespace myna::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using FloatTag = hn::ScalableTag<float>;
using IntTag = hn::ScalableTag<std::int32_t>;
using Floats = hn::Vec<FloatTag>;
using Ints = hn::Vec<IntTag>;  // Also a quad of bytes in each lane.

inline constexpr FloatTag kFloats;
inline constexpr IntTag kInts;
inline constexpr hn::Repartition<std::int16_t, IntTag> kShorts;
inline constexpr hn::Repartition<std::int8_t, IntTag> kSignedBytes;
inline constexpr hn::Repartition<std::uint8_t, IntTag> kUnsignedBytes;
inline constexpr int kLanes = hn::MaxLanes(kFloats);
inline constexpr int kVectorBytes = 4 * kLanes;

// A tile of sums fills the registers, but for a vector of each operand: 24 of 32, or 12 of 16.
inline constexpr int kTileRows = 6;
inline constexpr int kTileVectors = HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_SSE2 ? 2 : 4;
inline constexpr int kTileWidth = kTileVectors * kLanes;

// Calls Kernel::run<rows>(arguments...), for 1 to kTileRows rows.
template <class Kernel, int kRows = kTileRows, class... Arguments>
HWY_INLINE void run_tile(int rows, const Arguments&... arguments) {
  if constexpr (kRows > 1) {
    if (rows < kRows) return run_tile<Kernel, kRows - 1>(rows, arguments...);
  }
  Kernel::template run<kRows>(arguments...);
}

template <int kRows, int kVectors>
HWY_INLINE void clear(Ints (&dots)[kRows][kVectors]) {
  MYNA_UNROLL for (int r = 0; r < kRows; ++r) { MYNA_UNROLL for (Ints& dot : dots[r]) dot = hn::Zero(kInts); }
}

// Loads and stores. Those with a count touch only that many lanes, if it is less than all.

HWY_INLINE Floats splat(float value) { return hn::Set(kFloats, value); }
HWY_INLINE Floats load(const float* from) { return hn::LoadU(kFloats, from); }
HWY_INLINE void store(Floats values, float* to) { hn::StoreU(values, kFloats, to); }

HWY_INLINE Floats load(const float* from, int count) {
  return count >= kLanes ? load(from) : hn::LoadN(kFloats, from, count);
}

HWY_INLINE void store(Floats values, float* to, int count) {
  if (count >= kLanes) return store(values, to);
  hn::StoreN(values, kFloats, to, count);
}

HWY_INLINE Ints load_quads(const std::byte* from) {
  return hn::LoadU(kInts, reinterpret_cast<const std::int32_t*>(from));
}

HWY_INLINE void store_quads(Ints quads, std::byte* to) {
  hn::StoreU(quads, kInts, reinterpret_cast<std::int32_t*>(to));
}

HWY_INLINE Floats splat_float(const std::byte* from) {
  float value = 0;
  std::memcpy(&value, from, sizeof value);
  return splat(value);
}

HWY_INLINE Ints splat_quad(const std::byte* from) {
  std::int32_t quad = 0;
  std::memcpy(&quad, from, sizeof quad);
  return hn::Set(kInts, quad);
}

// T is float, hwy::float16_t or hwy::bfloat16_t.
template <class T>
HWY_INLINE Floats load_as_floats(const std::byte* from) {
  const auto stored = hn::LoadU(hn::Rebind<T, FloatTag>(), reinterpret_cast<const T*>(from));
  if constexpr (sizeof(T) == sizeof(float)) {
    return stored;
  } else {
    return hn::PromoteTo(kFloats, stored);
  }
}

template <class T>
HWY_INLINE void store_floats_as(Floats values, std::byte* to) {
  const hn::Rebind<T, FloatTag> stored;
  if constexpr (sizeof(T) == sizeof(float)) {
    hn::StoreU(values, stored, reinterpret_cast<T*>(to));
  } else {
    hn::StoreU(hn::DemoteTo(stored, values), stored, reinterpret_cast<T*>(to));
  }
}

HWY_INLINE void prefetch_to_l2(const std::byte* address) { __builtin_prefetch(address, 0, 2); }

HWY_INLINE void prefetch_range(const std::byte* first, std::size_t bytes) {
  for (std::size_t i = 0; i < bytes; i += kCacheLine) prefetch_to_l2(first + i);
}

// Rounding. Adding this to a small float leaves the nearest integer in its low bits.
inline constexpr float kRoundingBias = 0x1.8p23F;

HWY_INLINE auto low_shorts(Floats first, Floats second) {
  const hn::RebindToUnsigned<IntTag> words;
  const hn::Repartition<std::uint16_t, IntTag> shorts;
  return hn::BitCast(kShorts, hn::OrderedTruncate2To(shorts, hn::BitCast(words, first), hn::BitCast(words, second)));
}

HWY_INLINE void store_low_bytes(Floats biased, std::byte* to) {
  const hn::Rebind<std::uint8_t, FloatTag> bytes;
  const auto words = hn::BitCast(hn::RebindToUnsigned<FloatTag>(), biased);
  hn::StoreU(hn::TruncateTo(bytes, words), bytes, reinterpret_cast<std::uint8_t*>(to));
}

// Keeps the compiler from regrouping a chain of integer additions, which would spill their terms from the registers.
HWY_INLINE Ints in_order(Ints sums) {
  auto raw = sums.raw;
#if HWY_ARCH_X86
  asm volatile("" : "+v"(raw));
#endif
  return Ints{raw};
}

// Integer products. `add` sums each lane's four products of bytes into it, and on x86 the first bytes are unsigned.
// `add_shorts` does the same for two signed products of 16 bits. `extend_run` is a cheaper `add` for the sums of a
// run (see ByteRounding), which `end_run` turns into 32 bits.

struct PlainDot {
  static constexpr bool kSumsInHalves = HWY_ARCH_X86;
  static constexpr int kLaneInputs = kQuad;
  static constexpr int kMaxUnsigned = 127;  // x86 sums pairs of products in 16 bits, which holds 127 x 127 twice.
  static constexpr int kRows = kTileVectors == 2 ? 4 : kTileRows;  // Its temporaries take registers from the tile.

#if HWY_ARCH_X86
  // The halves wrap around, and are right again once they hold the whole run.
  static HWY_INLINE Ints extend_run(Ints sums, Ints first, Ints second) {
    const auto pairs =
        hn::SatWidenMulPairwiseAdd(kShorts, hn::BitCast(kUnsignedBytes, first), hn::BitCast(kSignedBytes, second));
    return in_order(hn::BitCast(kInts, hn::Add(hn::BitCast(kShorts, sums), pairs)));
  }

  static HWY_INLINE Ints end_run(Ints sums) {
    return hn::WidenMulPairwiseAdd(kInts, hn::BitCast(kShorts, sums), hn::Set(kShorts, 1));
  }

  static HWY_INLINE Ints add(Ints sums, Ints first, Ints second) {
    const auto pairs =
        hn::SatWidenMulPairwiseAdd(kShorts, hn::BitCast(kUnsignedBytes, first), hn::BitCast(kSignedBytes, second));
    return in_order(hn::Add(sums, end_run(hn::BitCast(kInts, pairs))));
  }
#else
  static HWY_INLINE Ints add(Ints sums, Ints first, Ints second) {
    return hn::SumOfMulQuadAccumulate(kInts, hn::BitCast(kSignedBytes, first), hn::BitCast(kSignedBytes, second), sums);
  }

  static HWY_INLINE Ints extend_run(Ints sums, Ints first, Ints second) { return add(sums, first, second); }
  static HWY_INLINE Ints end_run(Ints sums) { return sums; }
#endif

  static HWY_INLINE Ints add_shorts(Ints sums, Ints first, Ints second) {
    return in_order(
        hn::Add(sums, hn::WidenMulPairwiseAdd(kInts, hn::BitCast(kShorts, first), hn::BitCast(kShorts, second))));
  }
};

#if HWY_TARGET == HWY_SSE2
using FastDot = PlainDot;
#else
// In assembly, because Highway offers these only with larger instruction sets than they need. They are volatile
// so that the compiler keeps their order, in which a tile fits the registers.
struct FastDot {
  static constexpr bool kSumsInHalves = false;
  static constexpr int kLaneInputs = kQuad;
  static constexpr int kMaxUnsigned = HWY_ARCH_X86 ? 255 : 127;
  static constexpr int kRows = kTileRows;

  static HWY_INLINE Ints add(Ints sums, Ints first, Ints second) {
    auto raw = sums.raw;
#if HWY_TARGET == HWY_AVX3
    asm volatile("vpdpbusd %2, %1, %0" : "+v"(raw) : "v"(first.raw), "v"(second.raw));
#elif HWY_TARGET == HWY_AVX2
    asm volatile("%{vex%} vpdpbusd %2, %1, %0" : "+x"(raw) : "x"(first.raw), "x"(second.raw));
#else
    asm volatile(".arch armv8.2-a+dotprod\n\tsdot %0.4s, %1.16b, %2.16b" : "+w"(raw) : "w"(first.raw), "w"(second.raw));
#endif
    return Ints{raw};
  }

  static HWY_INLINE Ints extend_run(Ints sums, Ints first, Ints second) { return add(sums, first, second); }
  static HWY_INLINE Ints end_run(Ints sums) { return sums; }

  static HWY_INLINE Ints add_shorts(Ints sums, Ints first, Ints second) {
    auto raw = sums.raw;
#if HWY_TARGET == HWY_AVX3
    asm volatile("vpdpwssd %2, %1, %0" : "+v"(raw) : "v"(first.raw), "v"(second.raw));
#elif HWY_TARGET == HWY_AVX2
    asm volatile("%{vex%} vpdpwssd %2, %1, %0" : "+x"(raw) : "x"(first.raw), "x"(second.raw));
#else
    raw = PlainDot::add_shorts(sums, first, second).raw;
#endif
    return Ints{raw};
  }
};
#endif

// Elementary functions

inline constexpr float kLog2E = std::numbers::log2e_v<float>;

// A clamp makes a plausible number of NaN, which is how damaged weights show.
HWY_INLINE Floats keep_nan(Floats x, Floats result) { return hn::IfThenElse(hn::IsNaN(x), x, result); }

// Zero for a finite number. Added to a total, it shows the damage that a clamp would hide.
HWY_INLINE float nan_if_damaged(float x) { return x * 0; }
HWY_INLINE Floats add_damage(Floats total, Floats x) { return hn::MulAdd(x, splat(0), total); }

// Smaller powers count as zero. Arithmetic on subnormal numbers is very slow.
inline constexpr float kLeastExponent = -100;

// 2^x for x from kLeastExponent to 126. `Series` gives 2^f for f from -0.5 to 0.5.
template <class Series>
HWY_INLINE Floats power_of_two(Floats x) {
  const Floats biased = hn::Add(x, splat(kRoundingBias));
  const Floats fraction = hn::Sub(x, hn::Sub(biased, splat(kRoundingBias)));
  const Ints exponent = hn::ShiftLeft<23>(hn::BitCast(kInts, biased));
  return hn::BitCast(kFloats, hn::Add(hn::BitCast(kInts, Series::at(fraction)), exponent));
}

template <class... Higher>
HWY_INLINE Floats polynomial(Floats x, float constant, Higher... higher) {
  if constexpr (sizeof...(higher) == 0) {
    return splat(constant);
  } else {
    return hn::MulAdd(polynomial(x, higher...), x, splat(constant));
  }
}

struct ExactSeries {  // A minimax fit: relative error 1e-7, and exactly 1 at 0.
  static HWY_INLINE Floats at(Floats f) {
    return polynomial(f, 1.0F, 0.693147004F, 0.240222424F, 0.0555073358F, 0.00967151765F, 0.00132647424F);
  }
};

HWY_INLINE Floats exp2(Floats x) {
  const Floats least = splat(kLeastExponent);
  return hn::IfThenZeroElse(hn::Lt(x, least), power_of_two<ExactSeries>(hn::Max(x, least)));
}

HWY_INLINE Floats sigmoid(Floats x) {
  const Floats exponent = hn::Min(hn::Mul(x, splat(-kLog2E)), splat(-kLeastExponent));
  return hn::Div(splat(1), hn::Add(splat(1), exp2(exponent)));
}

HWY_INLINE Floats tanh(Floats x) { return hn::MulSub(sigmoid(hn::Add(x, x)), splat(2), splat(1)); }

HWY_INLINE Floats elu(Floats x) {
  const Floats power = exp2(hn::Mul(hn::Min(x, splat(0)), splat(kLog2E)));
  return hn::Max(x, hn::Sub(power, splat(1)));
}

// A minimax fit over one period: absolute error 1e-7, and exactly 0 at 0.
HWY_INLINE Floats squared_sine(Floats angle) {
  const Floats per_period = splat(std::numbers::inv_pi_v<float>);
  const Floats periods = hn::Sub(hn::MulAdd(angle, per_period, splat(kRoundingBias)), splat(kRoundingBias));
  const Floats fraction = hn::MulSub(angle, per_period, periods);
  // An angle too large to have a phase leaves a larger fraction, at which the polynomial would overflow. NaN passes.
  const Floats unbounded = hn::Mul(fraction, fraction);
  const Floats square = hn::IfThenZeroElse(hn::Gt(unbounded, splat(0.26F)), unbounded);
  return hn::Mul(square,
                 polynomial(square, 9.86960292F, -32.4695811F, 42.7253847F, -30.0859524F, 12.9907277F, -3.27294244F));
}

HWY_INLINE Floats gelu_by_tanh(Floats x) {
  constexpr float kFactor = 1.59576912F;  // 2 sqrt(2 / pi)
  return hn::Mul(x, sigmoid(hn::Mul(x, polynomial(hn::Mul(x, x), kFactor, kFactor * 0.044715F))));
}

// x P(N < x) is max(x, 0) - |x| P(N > |x|). The log of that tail is close to a polynomial: absolute error 1e-7.
HWY_INLINE Floats gelu(Floats x) {
  const Floats size = hn::Min(hn::Abs(x), splat(6));
  const Floats tail =
      power_of_two<ExactSeries>(polynomial(size, -0.999999344F, -1.15113676F, -0.458969831F, -0.053151112F,
                                           0.00791635271F, -0.00072050147F, 2.76650753e-05F));
  return hn::NegMulAdd(size, tail, hn::ZeroIfNegative(x));
}

}  // namespace myna::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
