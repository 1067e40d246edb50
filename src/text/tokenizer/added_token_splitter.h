#pragma once

#include <bitset>
#include <span>
#include <string_view>
#include <vector>

#include "text/tokenizer/spec.h"
#include "text/tokenizer/tokenizer.h"

namespace myna {

// A stretch of ordinary text, which may be empty, and the added token that follows it, if any.
struct Fragment {
  std::string_view text;
  int token = kNoToken;
};

// Finds added and control tokens in a text by their spellings: the leftmost, and there the longest.
class AddedTokenSplitter {
 public:
  explicit AddedTokenSplitter(std::vector<AddedToken> tokens);

  // Within `literal` it finds no control tokens, and no markers but those of white space, which some vocabularies have
  // no other way to write. It passes over the tokens that are looked for after normalisation.
  std::vector<Fragment> split(std::string_view text, bool finds_controls, const LiteralText& literal) const;

  bool empty() const { return tokens_.empty(); }
  int id_of(std::string_view spelling) const;

 private:
  template <class Predicate>
  const AddedToken* longest_at_start(std::string_view text, const Predicate& is_allowed) const;

  std::vector<AddedToken> tokens_;  // Sorted by spelling.
  std::bitset<256> first_bytes_;
};

}  // namespace myna
