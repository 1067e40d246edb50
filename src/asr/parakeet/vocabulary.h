#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace myna {

// A set of tokens, as LogitQuery takes it: bit t % 32 of word t / 32 stands for token t.
using TokenSet = std::vector<std::uint32_t>;

// The text tokens. Each is whole characters, and one that starts a word starts with a space.
class ParakeetVocabulary {
 public:
  explicit ParakeetVocabulary(std::vector<std::string> pieces) : pieces_(std::move(pieces)) {}

  int size() const { return static_cast<int>(pieces_.size()); }
  const std::string& piece(int token) const { return pieces_[token]; }
  bool has(std::string_view piece) const { return std::ranges::find(pieces_, piece) != pieces_.end(); }

  // Whether it is a marker such as <unk>, which adds nothing to the text.
  bool is_special(int token) const { return piece(token).starts_with('<') && piece(token).ends_with('>'); }

  template <class Predicate>
  TokenSet tokens_where(const Predicate& holds) const {
    TokenSet tokens(size() / 32 + 1);
    for (int token = 0; token < size(); ++token) tokens[token / 32] |= std::uint32_t{holds(token)} << token % 32;
    return tokens;
  }

 private:
  std::vector<std::string> pieces_;
};

}  // namespace myna
