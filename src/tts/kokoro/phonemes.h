#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "tts/kokoro/languages.h"

namespace myna::kokoro {

// The text's sounds and punctuation, as Kokoro was trained to read them. In that notation one letter stands for a
// diphthong or an affricate: "I" is the vowel of "time".
std::u32string phonemes_of(const Language& language, std::string_view text);

// With the id 0 at each end. A phoneme that Kokoro has no symbol for is left out, and given to `on_missing`.
std::vector<int> phoneme_ids(
    std::u32string_view phonemes, const std::function<void(char32_t)>& on_missing = [](char32_t) {});

}  // namespace myna::kokoro
