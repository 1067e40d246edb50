#include "ops/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/cpu/simd/logits.cpp"
#include <hwy/foreach_target.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "ops/cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace myna::cpu::HWY_NAMESPACE {
namespace {

constexpr float kBarred = -std::numeric_limits<float>::infinity();

// The allowed logits of a query, in whole vectors from token `first`. The others are kBarred.
struct Allowed {
  float* logits;
  int first;
  int count;
};

// Barred tokens get kBarred. A logit that is not finite stays as it is.
HWY_INLINE Floats load_allowed(const float* logits, const LogitQuery& query, const std::uint32_t* mask, int token) {
  std::uint64_t bits = mask != nullptr ? mask[token / 32] >> (token % 32) : ~0U;
  if (token < query.begin) bits &= ~0U << (query.begin - token);
  if (query.end - token < kLanes) bits &= (1U << (query.end - token)) - 1;
  const Floats values = load(logits + token, query.end - token);
  const auto allowed = hn::LoadMaskBits(kFloats, reinterpret_cast<const std::uint8_t*>(&bits));
  return hn::IfThenElse(allowed, values, splat(kBarred));
}

void offer(Candidate candidate, std::span<Candidate> top) {
  if (!(candidate.logit > top.back().logit)) return;
  std::size_t place = top.size() - 1;
  for (; place > 0 && candidate.logit > top[place - 1].logit; --place) top[place] = top[place - 1];
  top[place] = candidate;
}

// exp((logit - largest) / temperature), where `factor` is log2(e) / temperature.
HWY_INLINE Floats weights(const float* logits, float largest, float factor) {
  return exp2(hn::Mul(hn::Sub(load(logits), splat(largest)), splat(factor)));
}

float total_weight(const Allowed& allowed, float largest, float factor) {
  Floats sums = splat(0);
  for (int i = 0; i < allowed.count; i += kLanes) sums = hn::Add(sums, weights(allowed.logits + i, largest, factor));
  return hn::ReduceSum(kFloats, sums);
}

// The first token at which the weights add up to more than `target`, or the last that has any.
Candidate draw(const Allowed& allowed, float largest, float factor, double target) {
  HWY_ALIGN float lanes[kLanes];
  int vector = 0;
  double passed = 0;
  for (int i = 0; i < allowed.count && target >= 0; i += kLanes) {
    const float sum = hn::ReduceSum(kFloats, weights(allowed.logits + i, largest, factor));
    if (sum == 0) continue;
    vector = i;
    passed = sum;
    target -= sum;
  }
  store(weights(allowed.logits + vector, largest, factor), lanes);
  target += passed;
  int chosen = vector;
  for (int lane = 0; lane < kLanes && target >= 0; ++lane) {
    if (lanes[lane] > 0) chosen = vector + lane;
    target -= lanes[lane];
  }
  return {allowed.first + chosen, allowed.logits[chosen]};
}

LogitSummary summarize(const float* logits, const LogitQuery& query, const std::uint32_t* mask, float* scratch) {
  LogitSummary summary;
  const std::span<Candidate> top(summary.top.data(), query.top);
  const int first = query.begin / kLanes * kLanes;
  const Allowed allowed{scratch, first, round_up(query.end - first, kLanes)};
  for (int i = 0; i < allowed.count; i += kLanes) {
    const Floats values = load_allowed(logits, query, mask, first + i);
    store(values, scratch + i);
    if (hn::AllTrue(kFloats, hn::Le(values, splat(top.back().logit)))) continue;  // A NaN is not less, either.
    const auto sound = hn::Lt(values, splat(-kBarred));
    summary.is_damaged |= !hn::AllTrue(kFloats, sound);
    store(hn::IfThenElse(sound, values, splat(kBarred)), scratch + i);
    for (int lane = 0; lane < kLanes; ++lane) offer({first + i + lane, scratch[i + lane]}, top);
  }
  if (top.front().token < 0) return summary;

  const float largest = top.front().logit;
  summary.log_total = largest + std::log(total_weight(allowed, largest, kLog2E));
  if (query.temperature > 0) {
    const float temperature = std::max(query.temperature, 1e-20F);
    const float total = total_weight(allowed, largest, kLog2E / temperature);
    summary.tempered_log_total = largest / temperature + std::log(total);
    summary.drawn = draw(allowed, largest, kLog2E / temperature, static_cast<double>(query.uniform) * total);
  }
  return summary;
}

LogitKernel kernel(const Target& /*target*/) { return summarize; }

}  // namespace
}  // namespace myna::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace myna::cpu {

LogitKernel logit_kernel(const Target& target) { return MYNA_FOR_TARGET(target, kernel); }

}  // namespace myna::cpu
#endif
