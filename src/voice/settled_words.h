#pragma once

#include <string>
#include <string_view>

namespace myna::voice {

// Gives the words of a transcript that is still changing, each once, when they seem settled. In a script without
// spaces, each letter counts as a word.
class SettledWords {
 public:
  std::string take(std::string_view guess, std::string_view earlier_guess);
  std::string take_rest(std::string_view whole_text) { return take(whole_text, whole_text); }

 private:
  std::size_t taken_ = 0;
};

}  // namespace myna::voice
