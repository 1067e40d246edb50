#include "ops/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/cpu/simd/rows.cpp"
#include <hwy/foreach_target.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "ops/cpu/simd/vectors-inl.h"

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

void quantize(const float* from, int count, const BlockForm& form, int max_code, std::byte* to) {
  auto* group = reinterpret_cast<RowGroup*>(to + count);
  for (int i = 0; i < count; i += form.group)
    *group++ = round_to_bytes(from + i, form.group, max_code, form.zero, to + i);
}

void add(float* x, const float* addend, int count) {
  for (int i = 0; i < count; i += kLanes)
    store(hn::Add(load(x + i, count - i), load(addend + i, count - i)), x + i, count - i);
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

RowKernels kernels(bool /*has_dot*/) {
  return {to_floats, from_floats, quantize, add, normalize, softmax, power, rotate};
}

}  // namespace
}  // namespace myna::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace myna::cpu {

RowKernels row_kernels(const Target& target) { return MYNA_FOR_TARGET(target, kernels); }

}  // namespace myna::cpu
#endif
