#include "ops/gpu/half_range.h"

#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>

#include "blocks/unpack.h"
#include "core/half.h"

namespace myna::gpu {
namespace {

constexpr float kLargestHalf = 65504;
constexpr float kLargestInt8 = 128;  // In magnitude. Levels and groups' scales are of that type.

// `Bits` is as wide as a float32 or a BF16. Without their signs, those are ordered like their bits, and NaN comes last.
template <class Bits>
bool floats_fit(std::span<const std::byte> bytes) {
  constexpr auto kLimit = static_cast<Bits>(std::bit_cast<std::uint32_t>(kLargestHalf) >> (32 - 8 * sizeof(Bits)));
  Bits margins = 0;  // Its sign is set once a value has passed the limit. A loop without branches vectorises.
  for (std::size_t i = 0; i < bytes.size() / sizeof(Bits); ++i) {
    Bits bits = 0;
    std::memcpy(&bits, &bytes[i * sizeof bits], sizeof bits);
    margins |= static_cast<Bits>(kLimit - (bits & std::numeric_limits<Bits>::max()));
  }
  return margins >= 0;
}

[[gnu::flatten]] bool blocks_fit(ElementType type, std::span<const std::byte> bytes) {
  const BlockForm form = block_form(type);
  const std::size_t block_bytes = traits(type).block_bytes;
  const float largest_level = form.has_levels ? kLargestInt8 : static_cast<float>(1 << form.bits);
  Block block;
  for (std::size_t first = 0; first < bytes.size(); first += block_bytes) {
    blocks::unpack(type, &bytes[first], blocks::Wanted::scales, block);
    const float scale = form.bf16_scale ? bf16_to_float(block.scale) : f16_to_float(block.scale);
    const float min = f16_to_float(block.min);
    const auto fits = [&](float group_scale, float group_min) {
      return std::abs(scale * group_scale) * largest_level + std::abs(min * group_min) <= kLargestHalf;
    };
    if (fits(kLargestInt8, kLargestInt8)) continue;  // Nearly every block does, whatever its groups hold.
    for (int g = 0; g < form.groups(); ++g) {
      if (!fits(block.group_scales[g], block.group_mins[g])) return false;
    }
  }
  return true;
}

}  // namespace

bool fits_half(ElementType type, std::span<const std::byte> bytes) {
  switch (type) {
    case ElementType::f16: return true;
    case ElementType::bf16: return floats_fit<std::int16_t>(bytes);
    case ElementType::f32: return floats_fit<std::int32_t>(bytes);
    default: return blocks_fit(type, bytes);
  }
}

}  // namespace myna::gpu
