#include "blocks/codebook.h"

#include <cstring>

#include "blocks/codebook_points.h"

namespace myna {

std::span<const std::uint32_t> codebook_points(ElementType type) {
  switch (type) {
    case ElementType::iq1_s:
    case ElementType::iq1_m: return blocks::kIq1SPoints;
    case ElementType::iq2_xxs: return blocks::kIq2XxsPoints;
    case ElementType::iq2_xs: return blocks::kIq2XsPoints;
    case ElementType::iq2_s: return blocks::kIq2SPoints;
    case ElementType::iq3_xxs: return blocks::kIq3XxsPoints;
    case ElementType::iq3_s: return blocks::kIq3SPoints;
    default: return {};
  }
}

CodebookBlock::CodebookBlock(ElementType type, const std::byte* bytes) : word_count(traits(type).block_bytes / 4) {
  const BitSeries quarters = codebook_form(type).scale_quarters;
  const int scale_bytes = codebook_form(type).scale_bytes();
  std::memcpy(&scale, bytes, scale_bytes);
  std::memcpy(words.data(), bytes + scale_bytes, word_count * sizeof(std::uint32_t));
  for (int i = 0; i < 4; ++i) scale |= quarters.read(words, i) << 4 * i;
}

void unpack_codebook_block(ElementType type, const std::byte* bytes, Block& block) {
  const CodebookForm form = codebook_form(type);
  const CodebookBlock stored(type, bytes);
  const std::uint32_t* points = codebook_points(type).data();
  block.scale = stored.scale;
  for (int group = 0; group < block_form(type).groups(); ++group)
    block.group_scales[group] = static_cast<std::int8_t>(form.group_scale(stored.words, group));
  for (int octet = 0; octet < Block::kMaxLength / kOctet; ++octet) {
    const std::uint32_t codes = form.codes(stored.words, points, octet);
    const std::array halves{codes & 0x0F0F0F0F, codes >> 4 & 0x0F0F0F0F};
    std::memcpy(&block.codes[octet * kOctet], halves.data(), kOctet);
  }
}

}  // namespace myna
