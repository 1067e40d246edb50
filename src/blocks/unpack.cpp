#include "blocks/unpack.h"

#include "blocks/codebook.h"
#include "core/error.h"

namespace myna {

// Inlining all of it removes the tests of what is wanted.
[[gnu::flatten]] void unpack_block(ElementType type, const std::byte* bytes, Block& block) {
  if (block_form(type).length == 0) fail("{} is not a block type", traits(type).name);
  if (has_codebook(type)) return unpack_codebook_block(type, bytes, block);
  blocks::unpack(type, bytes, blocks::Wanted::everything, block);
}

}  // namespace myna
