#pragma once

#include <string>
#include <string_view>

// Phonemes travel within a piece's text, from a lexicon or SSML to the phonemizer. Each character of IPA is moved into
// Unicode's private plane 15, where nothing on the way takes it for a letter, a space or a sentence's end.
namespace myna {

std::string inline_phonemes(std::string_view ipa);

bool is_inline_phoneme(char32_t character);

// The IPA of a run of inline phonemes.
std::string ipa_of(std::u32string_view phonemes);

// For people to read: each run of inline phonemes becomes IPA between slashes.
std::string with_phonemes_shown(std::string_view piece);

}  // namespace myna
