#pragma once

#include <cstdint>
#include <string>
#include <type_traits>

#include "formats/gguf_metadata.h"

// What the reader and the writer of GGUF share.
namespace myna {

constexpr std::uint32_t kMaxGgufRank = 4;
constexpr std::int64_t kGgufAlignment = 32;  // Unless general.alignment gives another.

// The alternative of ModelFile::Value that holds a `Stored`.
template <class Stored>
using Widened = std::conditional_t<std::is_integral_v<Stored>, std::int64_t,
                                   std::conditional_t<std::is_floating_point_v<Stored>, double, std::string>>;

// Calls `use` with the std::type_identity of what a file stores for `type`, which is not `list`.
template <class Use>
auto visit_gguf_type(GgufType type, const Use& use) {
  // clang-format off
  switch (type) {
    case GgufType::boolean:
    case GgufType::u8:  return use(std::type_identity<std::uint8_t>());
    case GgufType::i8:  return use(std::type_identity<std::int8_t>());
    case GgufType::u16: return use(std::type_identity<std::uint16_t>());
    case GgufType::i16: return use(std::type_identity<std::int16_t>());
    case GgufType::u32: return use(std::type_identity<std::uint32_t>());
    case GgufType::i32: return use(std::type_identity<std::int32_t>());
    case GgufType::u64: return use(std::type_identity<std::uint64_t>());
    case GgufType::i64: return use(std::type_identity<std::int64_t>());
    case GgufType::f32: return use(std::type_identity<float>());
    case GgufType::f64: return use(std::type_identity<double>());
    default:            return use(std::type_identity<std::string>());
  }
  // clang-format on
}

}  // namespace myna
