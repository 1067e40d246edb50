#include "ops/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/cpu/simd/recurrence.cpp"
#include <hwy/foreach_target.h>

#include <cmath>

#include "ops/cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace myna::cpu::HWY_NAMESPACE {
namespace {

void lstm_cell(const float* gates, int width, float* cell, float* hidden) {
  for (int i = 0; i < width; i += kLanes) {
    const int count = width - i;
    const Floats admitted = hn::Mul(sigmoid(load(gates + i, count)), tanh(load(gates + 2 * width + i, count)));
    const Floats next = hn::MulAdd(sigmoid(load(gates + width + i, count)), load(cell + i, count), admitted);
    store(next, cell + i, count);
    store(hn::Mul(sigmoid(load(gates + 3 * width + i, count)), tanh(next)), hidden + i, count);
  }
}

void causal_conv(Tensor history, Tensor x, Tensor filter, int row, float* out) {
  for (int i = 0; i < x.columns; i += kLanes) {
    const int count = x.columns - i;
    Floats sum = splat(0);
    for (int tap = 0; tap < filter.rows; ++tap) {
      const float* input = row + tap < history.rows ? history.row(row + tap) : x.row(row + tap - history.rows);
      sum = hn::MulAdd(load(input + i, count), load(filter.row(tap) + i, count), sum);
    }
    store(hn::Mul(sum, sigmoid(sum)), out + i, count);
  }
}

float squared_length(const float* x, int count) {
  Floats sums = splat(0);
  for (int i = 0; i < count; i += kLanes) sums = hn::MulAdd(load(x + i, count - i), load(x + i, count - i), sums);
  return hn::ReduceSum(kFloats, sums) + 1e-6F;
}

struct DeltaFactors {
  float query, key;
};

// The state's columns are independent. These are kVectors vectors of them, each of `count` lanes.
template <int kVectors>
HWY_INLINE void delta_columns(const DeltaStep& step, const DeltaRule& rule, DeltaFactors factors, int first, int count,
                              float* state) {
  const int stride = rule.value_size;
  const int rows = rule.key_size;
  Floats change[kVectors];
  Floats sums[kVectors];
  MYNA_UNROLL for (int v = 0; v < kVectors; ++v) change[v] = sums[v] = splat(0);
  for (int i = 0; i < rows; ++i) {
    MYNA_UNROLL for (int v = 0; v < kVectors; ++v) {
      change[v] = hn::MulAdd(load(state + i * stride + first + v * kLanes, count), splat(step.key[i]), change[v]);
    }
  }
  MYNA_UNROLL for (int v = 0; v < kVectors; ++v) {
    const Floats error =
        hn::NegMulAdd(change[v], splat(step.decay * factors.key), load(step.value + first + v * kLanes, count));
    change[v] = hn::Mul(error, splat(step.strength * factors.key));
  }
  const Floats decay = splat(step.decay);
  for (int i = 0; i < rows; ++i) {
    const Floats key = splat(step.key[i]);
    const Floats query = splat(step.query[i]);
    MYNA_UNROLL for (int v = 0; v < kVectors; ++v) {
      float* entries = state + i * stride + first + v * kLanes;
      const Floats updated = hn::MulAdd(key, change[v], hn::Mul(load(entries, count), decay));
      store(updated, entries, count);
      sums[v] = hn::MulAdd(updated, query, sums[v]);
    }
  }
  MYNA_UNROLL for (int v = 0; v < kVectors; ++v)
      store(hn::Mul(sums[v], splat(factors.query)), step.out + first + v * kLanes, count);
}

void delta_step(const DeltaStep& step, const DeltaRule& rule, float* state) {
  constexpr int kVectors = 4;
  const DeltaFactors factors{
      1 / std::sqrt(squared_length(step.query, rule.key_size) * static_cast<float>(rule.key_size)),
      1 / std::sqrt(squared_length(step.key, rule.key_size))};
  int first = 0;
  for (; first + kVectors * kLanes <= rule.value_size; first += kVectors * kLanes)
    delta_columns<kVectors>(step, rule, factors, first, kLanes, state);
  for (; first < rule.value_size; first += kLanes)
    delta_columns<1>(step, rule, factors, first, rule.value_size - first, state);
}

RecurrenceKernels kernels(const Target& /*target*/) { return {lstm_cell, causal_conv, delta_step}; }

}  // namespace
}  // namespace myna::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace myna::cpu {

RecurrenceKernels recurrence_kernels(const Target& target) { return MYNA_FOR_TARGET(target, kernels); }

}  // namespace myna::cpu
#endif
