#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "tts/piper/voice_config.h"

namespace myna::piper {

// Bounds the wait for a phrase's first samples, since the encoder reads all of it first. It is about 20 s of speech.
constexpr std::size_t kMaxPhrasePhonemes = 320;

// A phrase is what the network says in one go: a sentence, or a part of a long one. Each is IPA in normal form D, with
// spaces and punctuation. A sentence with nothing to pronounce gives none.
std::vector<std::u32string> phrases_of(const std::string& espeak_voice, std::string_view text);

// A phoneme that the voice has no symbol for is left out, and given to `on_missing`.
std::vector<int> phoneme_ids(
    const SymbolIds& symbols, std::u32string_view phonemes,
    const std::function<void(char32_t)>& on_missing = [](char32_t) {});

}  // namespace myna::piper
