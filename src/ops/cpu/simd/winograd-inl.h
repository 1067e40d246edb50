// What the kernels share that use Winograd's inner product. See winograd.h.
#if defined(MYNA_WINOGRAD_INL_H) == defined(HWY_TARGET_TOGGLE)  // Once for each instruction set.
#ifdef MYNA_WINOGRAD_INL_H
#undef MYNA_WINOGRAD_INL_H
#else
#define MYNA_WINOGRAD_INL_H
#endif

#include "ops/cpu/simd/vectors-inl.h"

namespace myna::cpu::HWY_NAMESPACE {

// The next panel is fetched meanwhile, `step` bytes for each round of a tile's loop.
struct Prefetch {
  const std::byte* next;
  int step;
};

}  // namespace myna::cpu::HWY_NAMESPACE

#if HWY_TARGET == HWY_AVX3
HWY_BEFORE_NAMESPACE();
namespace myna::cpu::HWY_NAMESPACE {

// In assembly, so that the compiler keeps this order, which needs no further registers.
HWY_INLINE Ints add_crossed(Ints sums, Ints x1, Ints x2, Ints w1, Ints w2) {
  auto raw = sums.raw;
  decltype(raw) first;
  decltype(raw) second;
  asm volatile("vpaddw %3, %4, %1\n\tvpaddw %5, %6, %2\n\tvpdpwssd %1, %2, %0"
               : "+v"(raw), "=&v"(first), "=&v"(second)
               : "v"(x1.raw), "v"(w2.raw), "v"(x2.raw), "v"(w1.raw));
  return Ints{raw};
}

}  // namespace myna::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
