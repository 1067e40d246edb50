#include "ops/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/cpu/simd/recurrence.cpp"
#include <hwy/foreach_target.h>

#include <cmath>

#include "ops/cpu/simd/scan-inl.h"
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

void causal_conv(Tensor history, Tensor x, const DepthwiseFilter& filter, int row, float* out) {
  for (int i = 0; i < x.columns; i += kLanes) {
    const int count = x.columns - i;
    Floats sum = filter.bias.empty() ? splat(0) : load(filter.bias.data + i, count);
    for (int tap = 0; tap < filter.taps.rows; ++tap) {
      const float* input = row + tap < history.rows ? history.row(row + tap) : x.row(row + tap - history.rows);
      sum = hn::MulAdd(load(input + i, count), load(filter.taps.row(tap) + i, count), sum);
    }
    store(sum, out + i, count);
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

// Some columns of a head's state, as rows that lie `stride` apart.
struct Strip {
  float* at(int row, int vector) const { return data + row * stride + vector * kLanes; }

  float* data;
  int stride;
};

// The state's columns are independent. This takes kVectors vectors of them, each of `count` lanes, through all steps.
// A step's update and the next one's recall share a pass, and add in the same order as they would apart.
template <int kVectors>
HWY_INLINE void delta_columns(std::span<const DeltaStep> steps, const DeltaFactors* factors, int rows, int first,
                              int count, Strip state) {
  // Between steps the columns lie side by side, where they fit the first cache. At the state's stride they would not.
  HWY_ALIGN float packed[DeltaRule::kMaxKeySize * kVectors * kLanes];
  Strip from = state;
  Floats recalled[kVectors];
  MYNA_UNROLL for (int v = 0; v < kVectors; ++v) recalled[v] = splat(0);
  for (int i = 0; i < rows; ++i) {
    MYNA_UNROLL for (int v = 0; v < kVectors; ++v) recalled[v] =
        hn::MulAdd(load(from.at(i, v), count), splat(steps[0].key[i]), recalled[v]);
  }
  for (std::size_t t = 0; t < steps.size(); ++t) {
    const DeltaStep step = steps[t];
    const bool is_last = t + 1 == steps.size();
    const Strip to = is_last ? state : Strip{packed, kVectors * kLanes};
    const float* next_key = is_last ? step.key : steps[t + 1].key;
    const Floats decay = splat(step.decay);
    Floats change[kVectors];
    Floats sums[kVectors];
    MYNA_UNROLL for (int v = 0; v < kVectors; ++v) {
      const Floats value = load(step.value + first + v * kLanes, count);
      const Floats error = hn::NegMulAdd(recalled[v], splat(step.decay * factors[t].key), value);
      change[v] = hn::Mul(error, splat(step.strength * factors[t].key));
      recalled[v] = sums[v] = splat(0);
    }
    for (int i = 0; i < rows; ++i) {
      const Floats key = splat(step.key[i]), query = splat(step.query[i]), next = splat(next_key[i]);
      MYNA_UNROLL for (int v = 0; v < kVectors; ++v) {
        const Floats updated = hn::MulAdd(key, change[v], hn::Mul(load(from.at(i, v), count), decay));
        store(updated, to.at(i, v), count);
        sums[v] = hn::MulAdd(updated, query, sums[v]);
        recalled[v] = hn::MulAdd(updated, next, recalled[v]);
      }
    }
    MYNA_UNROLL for (int v = 0; v < kVectors; ++v)
        store(hn::Mul(sums[v], splat(factors[t].query)), step.out + first + v * kLanes, count);
    from = to;
  }
}

void delta_steps(std::span<const DeltaStep> steps, const DeltaRule& rule, float* state) {
  constexpr int kVectors = HWY_ARCH_X86 && kLanes < 16 ? 2 : 4;  // Each needs three registers.
  const int rows = rule.key_size, columns = rule.value_size;
  // Memory serves the state faster in the order of its addresses than column by column.
  if (steps.size() < DeltaStep::kMaxTogether)
    prefetch_range(reinterpret_cast<const std::byte*>(state), sizeof(float) * rows * columns);
  DeltaFactors factors[DeltaStep::kMaxTogether];
  for (std::size_t t = 0; t < steps.size(); ++t) {
    factors[t] = {1 / std::sqrt(squared_length(steps[t].query, rows) * static_cast<float>(rows)),
                  1 / std::sqrt(squared_length(steps[t].key, rows))};
  }
  int first = 0;
  for (; first + kVectors * kLanes <= columns; first += kVectors * kLanes)
    delta_columns<kVectors>(steps, factors, rows, first, kLanes, {state + first, columns});
  for (; first < columns; first += kLanes)
    delta_columns<1>(steps, factors, rows, first, columns - first, {state + first, columns});
}

// What one token of RWKV does to each row of a head's state.
struct RwkvFactors {
  HWY_ALIGN float decay[RwkvRule::kMaxHeadSize];
  HWY_ALIGN float removed[RwkvRule::kMaxHeadSize];  // The key whose value is recalled, at any length.
  HWY_ALIGN float rate[RwkvRule::kMaxHeadSize];     // That key times the learning rate.
  HWY_ALIGN float written[RwkvRule::kMaxHeadSize];
  float removal;  // Makes up for the length of that key, which counts twice.
};

// As `delta_columns`, for one step.
template <int kVectors>
HWY_INLINE void rwkv_columns(const RwkvStep& step, const RwkvFactors& factors, int first, int count, Strip state,
                             float* out) {
  const int rows = step.rule.head_size;
  const float* receptance = step.inputs.receptances.row(step.row) + step.first_channel;
  Floats recalled[kVectors], values[kVectors], sums[kVectors];
  MYNA_UNROLL for (int v = 0; v < kVectors; ++v) {
    recalled[v] = sums[v] = splat(0);
    values[v] = load(step.inputs.values.row(step.row) + step.first_channel + first + v * kLanes, count);
  }
  for (int i = 0; i < rows; ++i) {
    MYNA_UNROLL for (int v = 0; v < kVectors; ++v) recalled[v] =
        hn::MulAdd(load(state.at(i, v), count), splat(factors.removed[i]), recalled[v]);
  }
  MYNA_UNROLL for (Floats& one : recalled) one = hn::Mul(one, splat(factors.removal));
  for (int i = 0; i < rows; ++i) {
    const Floats decay = splat(factors.decay[i]), rate = splat(factors.rate[i]);
    const Floats written = splat(factors.written[i]), query = splat(receptance[i]);
    MYNA_UNROLL for (int v = 0; v < kVectors; ++v) {
      const Floats change = hn::NegMulAdd(recalled[v], rate, hn::Mul(values[v], written));
      const Floats updated = hn::MulAdd(load(state.at(i, v), count), decay, change);
      store(updated, state.at(i, v), count);
      sums[v] = hn::MulAdd(updated, query, sums[v]);
    }
  }
  MYNA_UNROLL for (int v = 0; v < kVectors; ++v) store(sums[v], out + first + v * kLanes, count);
}

float rwkv_step(const RwkvStep& step, float* state, float* out) {
  const RwkvInputs& inputs = step.inputs;
  const int size = step.rule.head_size;
  RwkvFactors factors;
  Floats squares = splat(0), bonus = splat(0);
  for (int i = 0; i < size; i += kLanes) {
    const auto read = [&](Tensor x, int row) HWY_ATTR { return load(x.row(row) + step.first_channel + i, size - i); };
    const Floats key = read(inputs.keys, step.row);
    const Floats rate = sigmoid(read(inputs.rates, step.row));
    const Floats removed = hn::Mul(key, read(step.rule.removal_scale, 0));
    const Floats written = hn::Mul(key, hn::MulAdd(hn::Sub(rate, splat(1)), read(step.rule.rate_mix, 0), splat(1)));
    const Floats pace = sigmoid(read(inputs.decays, step.row));
    store(exp2(hn::Mul(pace, splat(-RwkvRule::kFastestDecay * kLog2E))), factors.decay + i);
    store(removed, factors.removed + i);
    store(hn::Mul(removed, rate), factors.rate + i);
    store(written, factors.written + i);
    squares = hn::MulAdd(removed, removed, squares);
    bonus = hn::MulAdd(hn::Mul(read(inputs.receptances, step.row), written), read(step.rule.bonus, 0), bonus);
  }
  factors.removal = 1 / std::max(hn::ReduceSum(kFloats, squares), 1e-24F);

  int first = 0;
  for (; first + kTileWidth <= size; first += kTileWidth)
    rwkv_columns<kTileVectors>(step, factors, first, kLanes, {state + first, size}, out);
  for (; first < size; first += kLanes) rwkv_columns<1>(step, factors, first, size - first, {state + first, size}, out);
  return hn::ReduceSum(kFloats, bonus);
}

RecurrenceKernels kernels(const Target& /*target*/) { return {lstm_cell, causal_conv, delta_steps, scan, rwkv_step}; }

}  // namespace
}  // namespace myna::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace myna::cpu {

RecurrenceKernels recurrence_kernels(const Target& target) { return MYNA_FOR_TARGET(target, kernels); }

}  // namespace myna::cpu
#endif
