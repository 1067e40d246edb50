#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "tts/phonemes/espeak.h"

namespace myna::espeak {

using ClauseReader = std::function<std::vector<Clause>(const std::string& text)>;

// Pronounces a text that may hold inline phonemes. espeak-ng takes no IPA, and cutting the text round such a word would
// change how its neighbours are stressed. So `read` is given a made-up word there, whose sounds are then replaced.
std::vector<Clause> read_with_stand_ins(std::string_view text, char tie, const ClauseReader& read);

}  // namespace myna::espeak
