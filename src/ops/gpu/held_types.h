#pragma once

#include <algorithm>
#include <concepts>
#include <span>

#include "ops/operands.h"

// The types in which a GPU holds weights and caches. Its matrix units take F16, so that stands in for the other 16-bit
// forms.
namespace myna::gpu {

inline ElementType held_type(ElementType stored, Precision precision, int inputs) {
  if (precision == Precision::f32) return ElementType::f32;
  if (is_quantized(stored)) return stored;
  if (inputs % traits(ElementType::q8_0).block_length != 0) return ElementType::f16;
  if (precision == Precision::int4) return ElementType::q4_0;
  return precision == Precision::int8 ? ElementType::q8_0 : ElementType::f16;
}

// Calls `add_band(parts, held)` for each run of parts that share a type. If that returns false, because their weights
// overflow F16, it is called again for float32.
template <class AddBand>
void for_each_band(const MatrixSource& source, const AddBand& add_band) {
  const auto inputs = static_cast<int>(source.parts.front().columns());
  for (auto first = source.parts.begin(); first != source.parts.end();) {
    const auto last =
        std::find_if(first, source.parts.end(), [&](const StoredTensor& part) { return part.type != first->type; });
    const std::span parts(first, last);
    if (!add_band(parts, held_type(first->type, source.precision, inputs))) add_band(parts, ElementType::f32);
    for (const StoredTensor& part : parts) {
      if (source.release) source.release(part.bytes);
    }
    first = last;
  }
}

inline CacheShape as_held(CacheShape shape) {
  if (shape.type == CacheType::k12v8) shape.type = CacheType::f16;
  return shape;
}

template <std::derived_from<CachePages> Pages>
Pages as_held(Pages cache) {
  cache.shape = as_held(cache.shape);
  return cache;
}

}  // namespace myna::gpu
