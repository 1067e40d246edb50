#include "ops/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/cpu/simd/peak.cpp"
#include <hwy/foreach_target.h>

#include "ops/cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace myna::cpu::HWY_NAMESPACE {
namespace {

constexpr int kChains = 12;  // Enough independent sums to hide an instruction's latency.

// Keeps the compiler from knowing anything about a register.
template <class Vector>
HWY_INLINE Vector opaque(Vector vector) {
  auto raw = vector.raw;
#if HWY_ARCH_X86
  asm volatile("" : "+v"(raw));
#else
  asm volatile("" : "+w"(raw));
#endif
  return Vector{raw};
}

double multiply_floats(int rounds) {
  Floats sums[kChains];
  for (Floats& sum : sums) sum = opaque(splat(1));
  Floats factor = splat(1e-3F);
  for (int round = 0; round < rounds; ++round) {
    for (Floats& sum : sums) factor = opaque(factor), sum = hn::MulAdd(factor, factor, sum);
  }
  for (const Floats sum : sums) opaque(sum);
  return 2.0 * kLanes * kChains * rounds;
}

template <class Dot>
double multiply_bytes(int rounds) {
  Ints sums[kChains];
  for (Ints& sum : sums) sum = opaque(hn::Zero(kInts));
  Ints codes = hn::Set(kInts, 0x11223344);
  for (int round = 0; round < rounds; ++round) {
    MYNA_UNROLL for (Ints& sum : sums) codes = opaque(codes), sum = Dot::extend_run(sum, codes, codes);
  }
  MYNA_UNROLL for (const Ints sum : sums) opaque(sum);
  return 2.0 * kVectorBytes * kChains * rounds;
}

// Several streams at once keep more reads in flight than one does.
double read_memory(const std::byte* data, std::size_t size) {
  constexpr int kStreams = 8;
  for (std::size_t i = 0; i < size / kStreams; i += kCacheLine) {
    for (int stream = 0; stream < kStreams; ++stream) opaque(load_quads(data + stream * (size / kStreams) + i));
  }
  return static_cast<double>(size);
}

PeakKernels kernels(const Target& target) {
  return {multiply_floats, target.has_dot ? multiply_bytes<FastDot> : multiply_bytes<PlainDot>, read_memory};
}

}  // namespace
}  // namespace myna::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace myna::cpu {

PeakKernels peak_kernels(const Target& target) { return MYNA_FOR_TARGET(target, kernels); }

}  // namespace myna::cpu
#endif
