// Mamba's selective scan. A few entries of the state stay in registers while several rows pass by. So the state is
// read in the order of its addresses, and each row's sums are added in the same order however many rows there are.
#if defined(MYNA_SCAN_INL_H) == defined(HWY_TARGET_TOGGLE)  // Once for each instruction set.
#ifdef MYNA_SCAN_INL_H
#undef MYNA_SCAN_INL_H
#else
#define MYNA_SCAN_INL_H
#endif

#include <algorithm>

#include "ops/cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace myna::cpu::HWY_NAMESPACE {

// log(1 + e^x) is max(x, 0) + 2 artanh(r), where r = e^-|x| / (2 + e^-|x|) is at most a third.
HWY_INLINE Floats softplus(Floats x) {
  const Floats power = exp2(hn::Mul(hn::Abs(x), splat(-kLog2E)));
  const Floats ratio = hn::Div(power, hn::Add(power, splat(2)));
  const Floats series =
      polynomial(hn::Mul(ratio, ratio), 2.0F, 2.0F / 3, 2.0F / 5, 2.0F / 7, 2.0F / 9, 2.0F / 11, 2.0F / 13);
  return keep_nan(x, hn::MulAdd(ratio, series, hn::ZeroIfNegative(x)));
}

// Consecutive rows of a part. Each array is [rows, stride].
struct ScanRows {
  int first, count, stride;
  HWY_ALIGN float decays[ScanPart::kRoom];  // Where each entry has its own rate, the steps in base 2 instead.
  HWY_ALIGN float inputs[ScanPart::kRoom];  // Times the steps.
  HWY_ALIGN float sums[ScanPart::kRoom];
};

inline void start_scan_row(const ScanPart& part, int index, ScanRows& rows) {
  const StateSpace& space = part.space;
  const int row = rows.first + index;
  const int first_head = part.first_channel / space.head_size;
  const int heads = (part.first_channel + part.channels - 1) / space.head_size + 1 - first_head;
  HWY_ALIGN float steps[ScanPart::kMaxChannels];
  HWY_ALIGN float decays[ScanPart::kMaxChannels];
  for (int i = 0; i < heads; i += kLanes) {
    const auto read = [&](const float* all) HWY_ATTR { return load(all + first_head + i, heads - i); };
    const Floats step = softplus(hn::Add(read(part.steps.row(row)), read(space.step_bias.data)));
    const Floats in_base_2 = hn::Mul(step, splat(kLog2E));
    store(step, steps + i);
    store(space.decay_rate.rows > 1 ? in_base_2 : exp2(hn::Mul(in_base_2, read(space.decay_rate.data))), decays + i);
  }

  // Starts `count` channels from the part's channel `i`.
  const auto start = [&](int i, int count, Floats step, Floats decay, Floats skip) HWY_ATTR {
    const Floats x = load(part.x.row(row) + part.first_channel + i, count);
    const int place = index * rows.stride + i;
    store(decay, rows.decays + place, count);
    store(hn::Mul(x, step), rows.inputs + place, count);
    store(hn::Mul(x, skip), rows.sums + place, count);
  };
  const float* skips = space.skip.data + first_head;
  if (space.head_size == 1) {
    for (int i = 0; i < heads; i += kLanes)
      start(i, heads - i, load(steps + i), load(decays + i), load(skips + i, heads - i));
    return;
  }
  for (int head = 0; head < heads; ++head) {
    const int begin = (first_head + head) * space.head_size - part.first_channel;
    const int end = std::min(part.channels, begin + space.head_size);
    for (int i = std::max(0, begin); i < end; i += kLanes)
      start(i, end - i, splat(steps[head]), splat(decays[head]), splat(skips[head]));
  }
}

// Takes kEntries rows of the state from `entry`, and kVectors vectors of `count` channels from the part's `channel`.
template <bool kOwnRates, int kEntries, int kVectors>
HWY_INLINE void scan_tile(const ScanPart& part, const float* b, int entry, int channel, int count, ScanRows& rows) {
  const StateSpace& space = part.space;
  const std::ptrdiff_t channels = space.channels(), to_c = part.b_and_c.columns / 2, b_stride = part.b_and_c.stride;
  const std::ptrdiff_t corner = entry * channels + part.first_channel + channel;
  float* const state = part.state + corner;
  Floats entries[kEntries][kVectors];
  MYNA_UNROLL for (int e = 0; e < kEntries; ++e) {
    MYNA_UNROLL for (int v = 0; v < kVectors; ++v) entries[e][v] = load(state + e * channels + v * kLanes, count);
    prefetch_range(reinterpret_cast<const std::byte*>(state + (kEntries + e) * channels), kVectors * kVectorBytes);
  }
  const int stride = rows.stride, end = rows.count * stride;
  for (int place = channel; place < end; place += stride, b += b_stride) {
    Floats sums[kVectors];
    MYNA_UNROLL for (int v = 0; v < kVectors; ++v) sums[v] = load(rows.sums + place + v * kLanes, count);
    MYNA_UNROLL for (int e = 0; e < kEntries; ++e) {
      MYNA_UNROLL for (int v = 0; v < kVectors; ++v) {
        Floats decay = load(rows.decays + place + v * kLanes, count);
        if constexpr (kOwnRates)
          decay = exp2(hn::Mul(decay, load(space.decay_rate.data + corner + e * channels + v * kLanes, count)));
        const Floats added = hn::Mul(load(rows.inputs + place + v * kLanes, count), splat(b[entry + e]));
        entries[e][v] = hn::MulAdd(entries[e][v], decay, added);
      }
      MYNA_UNROLL for (int v = 0; v < kVectors; ++v) sums[v] =
          hn::MulAdd(entries[e][v], splat(b[to_c + entry + e]), sums[v]);
    }
    MYNA_UNROLL for (int v = 0; v < kVectors; ++v) store(sums[v], rows.sums + place + v * kLanes);
  }
  MYNA_UNROLL for (int e = 0; e < kEntries; ++e) {
    MYNA_UNROLL for (int v = 0; v < kVectors; ++v) store(entries[e][v], state + e * channels + v * kLanes, count);
  }
}

// The state's rows from `entry` on, kEntries at a time, and then any others.
template <bool kOwnRates, int kEntries>
HWY_NOINLINE void scan_entries(const ScanPart& part, const float* b, int entry, ScanRows& rows) {
  for (; entry + kEntries <= part.space.state_size; entry += kEntries) {
    int i = 0;
    if constexpr (kEntries > 1) {
      for (; i + 2 * kLanes <= part.channels; i += 2 * kLanes)
        scan_tile<kOwnRates, kEntries, 2>(part, b, entry, i, kLanes, rows);
    }
    for (; i < part.channels; i += kLanes)
      scan_tile<kOwnRates, kEntries, 1>(part, b, entry, i, part.channels - i, rows);
  }
  if constexpr (kEntries > 1) scan_entries<kOwnRates, 1>(part, b, entry, rows);
}

inline void scan(const ScanPart& part) {
  const StateSpace& space = part.space;
  const int group = part.first_channel / (space.channels() / space.groups);
  ScanRows rows;
  rows.stride = round_up(part.channels, kLanes);
  for (rows.first = 0; rows.first < part.x.rows; rows.first += rows.count) {
    rows.count = std::min(ScanPart::kRoom / rows.stride, part.x.rows - rows.first);
    for (int i = 0; i < rows.count; ++i) start_scan_row(part, i, rows);
    const float* b = part.b_and_c.row(rows.first) + group * space.state_size;
    (space.decay_rate.rows > 1 ? scan_entries<true, 2> : scan_entries<false, 4>)(part, b, 0, rows);
    for (int i = 0; i < rows.count; ++i)
      std::copy_n(rows.sums + i * rows.stride, part.channels, part.out.row(rows.first + i) + part.first_channel);
  }
}

}  // namespace myna::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
