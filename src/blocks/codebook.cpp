#include "blocks/codebook.h"

#include <cstring>

#include "blocks/codebook_points.h"

namespace myna {

std::span<const std::uint32_t> codebook_points(ElementType type) {
  if (!has_codebook(type)) return {};
  return std::span(blocks::kPoints).subspan(blocks::first_point(type), 1U << codebook_form(type).index_bits());
}

CodebookBlock::CodebookBlock(ElementType type, const std::byte* bytes) : word_count(traits(type).block_bytes / 4) {
  const CodebookForm form = codebook_form(type);
  std::memcpy(&scale, bytes, sizeof scale);
  std::memcpy(words.data(), bytes + form.scale_bytes(), word_count * sizeof(std::uint32_t));
  scale = form.block_scale(scale, words);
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
