#include "tts/phonemes/phrases.h"

#include <algorithm>

#include "text/characters.h"

namespace myna {
namespace {

// Parts are about equally long, and end after a clause if one ends near there, or else after a word.
std::size_t first_part_length(std::u32string_view sentence, std::size_t limit) {
  if (sentence.size() <= limit) return sentence.size();
  const std::u32string_view most = sentence.substr(0, std::min(limit, sentence.size() * 2 / 3));
  for (const std::u32string_view breaks : {U",:;", U" "}) {
    const std::size_t last = most.find_last_of(breaks);
    if (last != std::u32string_view::npos && last >= most.size() / 3) return last + 1;
  }
  return most.size();
}

}  // namespace

void add_phrases(std::u32string_view sentence, std::size_t limit, std::vector<std::u32string>& phrases) {
  while (std::ranges::any_of(sentence, characters::is_alphanumeric)) {
    const std::size_t length = first_part_length(sentence, limit);
    phrases.emplace_back(sentence.substr(0, length));
    sentence.remove_prefix(length);
  }
}

}  // namespace myna
