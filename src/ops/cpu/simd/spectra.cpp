#include "ops/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/cpu/simd/spectra.cpp"
#include <hwy/foreach_target.h>
// Highway's other headers must follow that one.
#include <hwy/contrib/math/math-inl.h>

#include <array>
#include <complex>
#include <numbers>

#include "ops/cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace myna::cpu::HWY_NAMESPACE {
namespace {

constexpr int kPoints = SpectrumKernels::kPoints;
constexpr int kBins = SpectrumKernels::kBins;

// A polynomial modulo z^2n - r^2 splits into its remainders modulo z^n - r and z^n + r. Starting from z^16 - i, that
// makes a tree in which node k has the children 2k and 2k + 1. These are each node's r.
using Roots = std::array<std::complex<float>, kBins>;
const Roots& roots() {
  static const Roots table = [] {
    Roots made{};
    std::array<double, kBins> angles{0, std::numbers::pi / 4};
    for (int node = 2; node < kBins; ++node) angles[node] = (angles[node / 2] + node % 2 * std::numbers::pi) / 2;
    for (int node = 1; node < kBins; ++node) made[node] = std::polar(1.0, angles[node]);
    return made;
  }();
  return table;
}

// Each lane is a polynomial of its own, with 2 kHalf complex coefficients.
template <int kHalf>
HWY_INLINE void split(const Roots& table, int node, Floats* real, Floats* imaginary) {
  const Floats cosine = splat(table[node].real()), sine = splat(table[node].imag());
  MYNA_UNROLL for (int i = 0; i < kHalf; ++i) {
    const Floats low_real = real[i], low_imaginary = imaginary[i];
    const Floats high_real = real[kHalf + i], high_imaginary = imaginary[kHalf + i];
    real[i] = hn::MulAdd(high_real, cosine, hn::NegMulAdd(high_imaginary, sine, low_real));
    imaginary[i] = hn::MulAdd(high_real, sine, hn::MulAdd(high_imaginary, cosine, low_imaginary));
    real[kHalf + i] = hn::MulSub(low_real, splat(2), real[i]);
    imaginary[kHalf + i] = hn::MulSub(low_imaginary, splat(2), imaginary[i]);
  }
  if constexpr (kHalf > 1) {
    split<kHalf / 2>(table, 2 * node, real, imaginary);
    split<kHalf / 2>(table, 2 * node + 1, real + kHalf, imaginary + kHalf);
  }
}

// Undoes `split`, but for a factor of 2 at each level.
template <int kHalf>
HWY_INLINE void join(const Roots& table, int node, Floats* real, Floats* imaginary) {
  if constexpr (kHalf > 1) {
    join<kHalf / 2>(table, 2 * node, real, imaginary);
    join<kHalf / 2>(table, 2 * node + 1, real + kHalf, imaginary + kHalf);
  }
  const Floats cosine = splat(table[node].real()), sine = splat(table[node].imag());
  MYNA_UNROLL for (int i = 0; i < kHalf; ++i) {
    const Floats real_step = hn::Sub(real[i], real[kHalf + i]);
    const Floats imaginary_step = hn::Sub(imaginary[i], imaginary[kHalf + i]);
    real[i] = hn::Add(real[i], real[kHalf + i]);
    imaginary[i] = hn::Add(imaginary[i], imaginary[kHalf + i]);
    real[kHalf + i] = hn::MulAdd(real_step, cosine, hn::Mul(imaginary_step, sine));
    imaginary[kHalf + i] = hn::NegMulAdd(real_step, sine, hn::Mul(imaginary_step, cosine));
  }
}

// Since z^16 is i, the later half of the points are the imaginary parts of the earlier half. Both functions take whole
// vectors of columns.
void transform(Tensor ring, int first, Tensor bins) {
  const Roots& table = roots();
  const int columns = ring.columns;
  for (int column = 0; column < columns; column += kLanes) {
    Floats values[kPoints];
    MYNA_UNROLL for (int i = 0; i < kPoints; ++i) values[i] = load(ring.row((first + i) & (kPoints - 1)) + column);
    split<kBins / 2>(table, 1, values, values + kBins);
    MYNA_UNROLL for (int bin = 0; bin < kBins; ++bin) {
      float* to = bins.row(bin) + column;
      store(values[bin], to);
      store(values[kBins + bin], to + columns);
      store(hn::Neg(values[bin]), to + 2 * columns);
    }
  }
}

void invert(Tensor bins, Tensor points) {
  const Roots& table = roots();
  for (int column = 0; column < kTileWidth; column += kLanes) {
    Floats values[kPoints];
    MYNA_UNROLL for (int i = 0; i < kPoints; ++i) values[i] =
        load(bins.row(i / kBins) + i % kBins * kTileWidth + column);
    join<kBins / 2>(table, 1, values, values + kBins);
    MYNA_UNROLL for (int i = 0; i < kPoints; ++i) store(values[i], points.row(i) + column);
  }
}

void polar(const float* complex, int count, float* out) {
  constexpr float kPi = std::numbers::pi_v<float>;
  for (int i = 0; i < count; i += kLanes) {
    const Floats real = load(complex + i, count - i);
    const Floats imaginary = load(complex + count + i, count - i);
    const Floats across = hn::Abs(real), up = hn::Abs(imaginary);
    const Floats larger = hn::Max(across, up);
    // The angle within its octant, its quadrant, and then its half of the plane.
    Floats phase =
        hn::Atan(kFloats, hn::IfThenZeroElse(hn::Eq(larger, splat(0)), hn::Div(hn::Min(across, up), larger)));
    phase = hn::IfThenElse(hn::Gt(up, across), hn::Sub(splat(kPi / 2), phase), phase);
    phase = hn::CopySign(hn::IfThenElse(hn::Lt(real, splat(0)), hn::Sub(splat(kPi), phase), phase), imaginary);
    phase = hn::IfThenElse(hn::Lt(phase, splat(kPhaseMargin - kPi)), hn::Add(phase, splat(2 * kPi)), phase);
    store(hn::Sqrt(hn::MulAdd(real, real, hn::Mul(imaginary, imaginary))), out + i, count - i);
    store(phase, out + count + i, count - i);
  }
}

void predicted_spectrum(const float* x, int count, float* out) {
  for (int i = 0; i < count; i += kLanes) {
    const Floats level = load(x + i, count - i);
    const Floats exponent = hn::Min(hn::Mul(level, splat(kLog2E)), splat(-kLeastExponent));
    const Floats magnitude = keep_nan(level, exp2(exponent));
    const Floats phase = hn::Sin(kFloats, load(x + count + i, count - i));
    store(hn::Mul(magnitude, hn::Cos(kFloats, phase)), out + i, count - i);
    store(hn::Mul(magnitude, hn::Sin(kFloats, phase)), out + count + i, count - i);
  }
}

SpectrumKernels kernels(const Target& /*target*/) { return {transform, invert, polar, predicted_spectrum}; }

}  // namespace
}  // namespace myna::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace myna::cpu {

SpectrumKernels spectrum_kernels(const Target& target) { return MYNA_FOR_TARGET(target, kernels); }

}  // namespace myna::cpu
#endif
