#include "ops/gpu/half_range.h"

#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>

#include "blocks/codebook.h"
#include "blocks/unpack.h"
#include "core/half.h"

namespace myna::gpu {
namespace {

constexpr float kLargestHalf = 65504;
constexpr float kLargestInt8 = 128;  // In magnitude. Groups' scales are of that type.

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
  const auto largest_level = static_cast<float>(form.largest_level());
  const float largest_of_group = form.e4m3_groups ? e4m3_to_float(kE4m3Nan) : kLargestInt8;
  Block block;
  for (std::size_t first = 0; first < bytes.size(); first += block_bytes) {
    if (has_codebook(type)) block.scale = CodebookBlock(type, &bytes[first]).scale;
    blocks::unpack(type, &bytes[first], blocks::Wanted::scales, block);
    const float scale = form.unit * (form.bf16_scale ? bf16_to_float(block.scale) : f16_to_float(block.scale));
    const float min = f16_to_float(block.min);
    const auto fits = [&](float of_group, float group_min) {
      return std::abs(of_group) * largest_level + std::abs(min * group_min) <= kLargestHalf;
    };
    if (fits(scale * largest_of_group, kLargestInt8)) continue;  // Nearly every block does, whatever its groups hold.
    if (has_codebook(type)) unpack_codebook_block(type, &bytes[first], block);
    for (int g = 0; g < form.groups(); ++g) {
      if (!fits(group_scale(form, block, g), block.group_mins[g])) return false;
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
