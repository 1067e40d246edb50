#pragma once

#include <span>
#include <string>
#include <vector>

namespace myna {

// Tokens [begin, end), of which [spoken_begin, spoken_end) are not the punctuation around the word.
struct WordTokens {
  int begin = 0, spoken_begin = 0, spoken_end = 0, end = 0;
};

// Groups tokens, given as their bytes, into words, never inside a character. In scripts written without spaces each
// token of whole characters is a word, but Japanese keeps runs of katakana and of kanji together.
std::vector<WordTokens> split_words(std::span<const std::string> tokens);

}  // namespace myna
