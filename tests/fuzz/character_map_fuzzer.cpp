#include <cstdint>
#include <cstring>
#include <string>

#include "target.h"
#include "text/tokenizer/character_map.h"
#include "text/utf8.h"

namespace myna::fuzz {

// The input is both the map and the text. Its first word is made a size that fits, so that most inputs reach the trie.
void try_input(std::string_view input) {
  std::string compiled(input);
  if (compiled.size() >= 8 && compiled.back() != '!') {
    const auto trie_bytes = static_cast<std::uint32_t>(compiled.size() / 8 * 4);
    std::memcpy(compiled.data(), &trie_bytes, sizeof trie_bytes);
  }
  const std::string text = valid_utf8(input);
  std::string mapped;
  if (!succeeds([&] { mapped = CharacterMap(compiled)(text); })) return;
  check(is_valid_utf8(mapped), "the result is UTF-8");
  check(mapped.size() <= 3 * 64 * text.size(), "a character's replacement is short");
}

}  // namespace myna::fuzz
