#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace myna {

// How a file stores a tensor's values. The numbers are ggml's tensor type ids.
enum class ElementType : std::uint8_t {
  f32 = 0,
  f16 = 1,
  q4_0 = 2,
  q4_1 = 3,
  q5_0 = 6,
  q5_1 = 7,
  q8_0 = 8,
  q2_k = 10,
  q3_k = 11,
  q4_k = 12,
  q5_k = 13,
  q6_k = 14,
  iq2_xxs = 16,
  iq2_xs = 17,
  iq3_xxs = 18,
  iq1_s = 19,
  iq4_nl = 20,
  iq3_s = 21,
  iq2_s = 22,
  iq4_xs = 23,
  iq1_m = 29,
  bf16 = 30,
  tq1_0 = 34,
  tq2_0 = 35,
  mxfp4 = 39,
  nvfp4 = 40,
  q1_0 = 41,
  q2_0 = 42,
  scaled_nvfp4 = 255,  // Never in a file: an NVFP4 block after an F16 that holds its tensor's own scale.
};

struct ElementTraits {
  ElementType type;
  std::string_view name;
  int block_length;  // Values in a block; 1 for the floating-point types.
  int block_bytes;
};

const ElementTraits& traits(ElementType type);

// The type with this ggml id, if Myna reads it.
std::optional<ElementType> element_type_from_id(std::int64_t id);

inline bool is_quantized(ElementType type) { return traits(type).block_length > 1; }

// `values` is a multiple of the block length.
inline std::int64_t byte_count(ElementType type, std::int64_t values) {
  return values / traits(type).block_length * traits(type).block_bytes;
}

}  // namespace myna
