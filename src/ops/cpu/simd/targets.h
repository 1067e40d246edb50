#pragma once

// Each .cpp file in this folder includes this first. Highway then compiles it once for each instruction set, in a
// namespace of that set's name.
#include <bit>

#include "ops/cpu/kernels.h"

#define HWY_DISABLE_PCLMUL_AES
#define HWY_COMPILE_ALL_ATTAINABLE

#ifdef __x86_64__
#define HWY_DISABLED_TARGETS (~(HWY_SSE2 | HWY_AVX2 | HWY_AVX3))
#define MYNA_FOR_TARGET(target, make)                            \
  ((target).set == InstructionSet::avx512 ? N_AVX3::make(target) \
   : (target).set == InstructionSet::avx2 ? N_AVX2::make(target) \
                                          : N_SSE2::make(target))
#elif defined(__aarch64__)
#define HWY_DISABLED_TARGETS (~HWY_NEON_WITHOUT_AES)
#define MYNA_FOR_TARGET(target, make) N_NEON_WITHOUT_AES::make(target)
#else
#error "Myna's kernels need x86-64 or 64-bit Arm"
#endif

// For loops over registers, which must unroll completely.
#define MYNA_UNROLL _Pragma("GCC unroll 64")
