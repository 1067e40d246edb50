#pragma once

#include <cstddef>
#include <cstdint>

#include "ops/operands.h"

// The shaders' arguments, as the host sees them.
namespace myna::vulkan {

using Address = const void*;  // On the device.
static_assert(sizeof(Address) == sizeof(std::uint64_t));

#include "ops/vulkan/shaders/arguments.h"

static_assert(kRelu == static_cast<int>(Activation::relu) &&
              kClampedSwish == static_cast<int>(Activation::clamped_swish) &&
              kSnake == static_cast<int>(InputActivation::snake) && kByteCache == static_cast<int>(CacheType::int8) &&
              kChunked == static_cast<int>(Mask::chunked) &&
              kLargestMagnitude == static_cast<int>(Statistic::largest_magnitude) && kMostTop == LogitQuery::kMaxTop &&
              kLargestPositionalHead == OffsetKeys::kMaxHeadSize);

// The shaders declare these records again.
static_assert(sizeof(PagedSequence) == 16 && sizeof(RecurrentSequence) == 16 && sizeof(Draw) == 16 &&
              sizeof(LogitQuery) == 28 && sizeof(LogitSummary) == 8 * kMostTop + 20);

inline Rows rows_of(Tensor x) { return {x.data, static_cast<int>(x.stride), x.columns}; }

inline RowNorm norm_of(const Norm* norm) {
  return norm == nullptr ? RowNorm{} : RowNorm{norm->scale.data, norm->shift.data, norm->epsilon, norm->centered};
}

inline Taps taps_of(const ConvShape& shape, int input_rows) {
  const int length = input_rows / shape.batch;
  return {shape.taps, shape.stride, shape.dilation, shape.left_padding, length, shape.output_length(length)};
}

// Whether a shader may read it four floats at a time. An empty tensor is.
inline bool is_whole_quads(Tensor x) {
  return x.empty() || (reinterpret_cast<std::uintptr_t>(x.data) % 16 == 0 && x.stride % 4 == 0 && x.columns % 4 == 0);
}

}  // namespace myna::vulkan
