#include "tts/reading/lexicon.h"

#include <algorithm>

#include "core/error.h"
#include "formats/excerpt.h"
#include "text/characters.h"
#include "text/lists.h"
#include "text/tokenizer/normalizer.h"
#include "text/utf8.h"
#include "tts/reading/inline_phonemes.h"

namespace myna {
namespace {

using namespace characters;

constexpr std::size_t kMostBytes = 1 << 20;
constexpr std::size_t kMostEntryCharacters = 64;
constexpr std::size_t kMostReadingCharacters = 200;

// Spellings that look alike are one entry.
std::string key_of(std::u32string_view words) {
  std::u32string plain;
  for (const char32_t character : words) {
    if (is_space(character) && plain.ends_with(U' ')) continue;
    plain += character == U'’' ? U'\'' : is_space(character) ? U' ' : character;
  }
  return Normalizer{.form = UnicodeForm::nfkc}(to_utf8(plain));
}

bool is_phonemes(std::string_view reading) { return reading.starts_with('/'); }

bool is_within_word(std::u32string_view text, std::size_t at) {
  if (at == 0 || at == text.size() || is_unspaced(text[at - 1]) || is_unspaced(text[at])) return false;
  const bool is_negation = text.substr(at).starts_with(U"'t");  // "Don" is no word of "don't".
  return is_alphanumeric(text[at - 1]) && (is_alphanumeric(text[at]) || is_negation);
}

}  // namespace

Lexicon::Lexicon(std::string_view source) : source_(without_bom_or_crlf(source)) {
  require(source_.size() <= kMostBytes, "a lexicon has {} bytes, expected at most {}", source_.size(), kMostBytes);
  require(is_valid_utf8(source_), "a lexicon must be in UTF-8");
  for (int number = 0; const std::string& line : split(source_, '\n')) {
    ++number;
    try {
      if (!trim(line).empty() && !trim(line).starts_with('#')) add(trim(line));
    } catch (const Error& error) {
      fail("line {} of the lexicon: {}", number, error.what());
    }
  }
}

void Lexicon::add(std::string_view line) {
  // The entry itself may be or hold an equals sign, and a spreadsheet parts its columns with a tab.
  const std::size_t middle = line.find('=') != std::string_view::npos ? line.rfind('=') : line.find('\t');
  require(middle != std::string_view::npos && middle > 0, R"(expected "word = words" or "word = /IPA/", found {})",
          excerpt(line));
  const std::string key = key_of(code_points(trim(line.substr(0, middle))));
  const std::string_view reading = trim(line.substr(middle + 1));
  require(count_characters(key) <= kMostEntryCharacters, "expected an entry of at most {} characters",
          kMostEntryCharacters);
  require(count_characters(reading) <= kMostReadingCharacters, "expected a reading of at most {} characters",
          kMostReadingCharacters);
  require(!is_phonemes(reading) || (reading.ends_with('/') && !inline_phonemes(reading).empty()),
          "expected IPA between two slashes, found {}", excerpt(reading));
  readings_[key] = reading;
  longest_entry_ = std::max(longest_entry_, count_characters(key));
}

const std::string* Lexicon::find(std::u32string_view words) const {
  const std::string key = key_of(words);
  auto found = readings_.find(key);
  if (found == readings_.end()) found = readings_.find(Normalizer{.lowers_case = true}(key));
  return found == readings_.end() ? nullptr : &found->second;
}

std::string Lexicon::apply(std::string_view text, const PhonemeWriter& write_phonemes) const {
  const std::u32string letters = code_points(text);
  std::string read;
  for (std::size_t start = 0; start < letters.size();) {
    const bool may_start = !is_within_word(letters, start) && !is_space(letters[start]);
    std::size_t end = may_start ? std::min(letters.size(), start + longest_entry_) : start;
    const std::string* reading = nullptr;
    for (; end > start; --end) {
      if (is_within_word(letters, end) || is_space(letters[end - 1])) continue;
      reading = find(std::u32string_view(letters).substr(start, end - start));
      if (reading != nullptr) break;
    }
    if (reading == nullptr) {
      read += to_utf8(letters[start++]);
      continue;
    }
    // An entry such as "&" may touch the words beside it.
    if (start > 0 && is_alphanumeric(letters[start - 1]) && !is_unspaced(letters[start - 1])) read += ' ';
    read += is_phonemes(*reading) ? write_phonemes(to_utf8(letters.substr(start, end - start)), *reading) : *reading;
    if (end < letters.size() && is_alphanumeric(letters[end]) && !is_unspaced(letters[end])) read += ' ';
    start = end;
  }
  return read;
}

}  // namespace myna
