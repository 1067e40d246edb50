#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace myna {

// A text's words, without the differences that cannot be heard: case, punctuation, Unicode forms, and English numbers
// and titles written short ("Mr." is "mister", "21st" is "twenty first"). In a script without spaces, each character
// is a word.
std::vector<std::string> spoken_words(std::string_view text);

}  // namespace myna
