#include <cstring>

#include "blocks/block.h"
#include "blocks/small_floats.h"
#include "core/error.h"
#include "core/half.h"

namespace myna {
namespace {

template <float (*kWiden)(std::uint16_t)>
void decode_halves(const std::byte* bytes, std::span<float> values) {
  for (std::size_t i = 0; i < values.size(); ++i) {
    std::uint16_t bits = 0;
    std::memcpy(&bits, bytes + i * sizeof bits, sizeof bits);
    values[i] = kWiden(bits);
  }
}

void decode_blocks(ElementType type, const std::byte* bytes, std::span<float> values) {
  const BlockForm form = block_form(type);
  Block block;
  for (std::size_t first = 0; first < values.size(); first += form.length, bytes += traits(type).block_bytes) {
    unpack_block(type, bytes, block);
    for (int g = 0; g < form.groups(); ++g) {
      const float scale = group_scale(form, block, g);
      const float min = f16_to_float(block.min) * static_cast<float>(block.group_mins[g]);
      for (int i = g * form.group; i < (g + 1) * form.group; ++i) {
        const int level = form.has_levels ? form.levels[block.codes[i]] : block.codes[i] - form.zero;
        values[first + i] = scale * static_cast<float>(level) + min;
      }
    }
  }
}

}  // namespace

float group_scale(const BlockForm& form, const Block& block, int group) {
  const std::int8_t own = block.group_scales[group];
  return form.unit * (form.bf16_scale ? bf16_to_float : f16_to_float)(block.scale) *
         (form.e4m3_groups ? e4m3_to_float(static_cast<std::uint8_t>(own)) : static_cast<float>(own));
}

void decode_values(ElementType type, const std::byte* bytes, std::span<float> values) {
  if (type == ElementType::f32) {
    std::memcpy(values.data(), bytes, values.size_bytes());
  } else if (type == ElementType::f16) {
    decode_halves<f16_to_float>(bytes, values);
  } else if (type == ElementType::bf16) {
    decode_halves<bf16_to_float>(bytes, values);
  } else {
    decode_blocks(type, bytes, values);
  }
}

std::vector<float> decode_values(const StoredTensor& tensor) {
  require(!tensor.scaled, "expected an unquantized tensor, found one whose scales lie apart from it");
  std::vector<float> values(tensor.size());
  decode_values(tensor.type, tensor.bytes.data(), values);
  return values;
}

}  // namespace myna
