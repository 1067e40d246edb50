#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace myna {

// The unit in which texts are compared: a word without its punctuation, a mark, or a character of a script that has no
// spaces. "Don't" and "3.5" are one term each, but the "'s" of "Ada's" and the "l'" of "l'eau" are terms of their own.
struct Term {
  std::size_t begin = 0;  // In bytes.
  std::size_t end = 0;
  std::string key;  // The same whatever the case, the kind of apostrophe and the Unicode form.
  bool is_word = false;
  bool is_unspaced = false;
};

std::vector<Term> terms_of(std::string_view text);  // The text is valid UTF-8.

}  // namespace myna
