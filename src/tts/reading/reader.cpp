#include "tts/reading/reader.h"

#include <fmt/format.h>

#include <algorithm>

#include "text/characters.h"
#include "text/tokenizer/normalizer.h"
#include "text/utf8.h"
#include "tts/reading/english/english.h"
#include "tts/reading/icu.h"
#include "tts/reading/inflected/inflected.h"
#include "tts/reading/inline_phonemes.h"
#include "tts/reading/numerals.h"
#include "tts/reading/speakable_text.h"

namespace myna {
namespace {

using namespace reading;

constexpr std::size_t kMostWarnings = 20;

// In a language without rules, only a whole number that stands alone is certain to be a plain count.
std::string with_counts_spelled(std::string text, const Language& language) {
  static const Rules rules(
      {}, {{R"((?<![^\s("“«])(?<!\d )[1-9]\d*(?![^\s,;!?"”)»]|,\d| \d| ?[%\p{Sc}]))", [](const Match& m) {
              return can_spell_numbers(m.language.code) ? Words(whole_number(m.language, m[0])) : std::nullopt;
            }}});
  return rules.apply(std::move(text), language);
}

std::string in_words(std::string text, const Language& language) {
  if (language.code == "en") return english::read(std::move(text), language);
  if (language.code == "de") return inflected::read_german(std::move(text), language);
  if (language.code == "fr") return inflected::read_french(std::move(text), language);
  if (language.code == "es") return inflected::read_spanish(std::move(text), language);
  return language.code.empty() ? text : with_counts_spelled(std::move(text), language);
}

// "Myna's" must not end in the letter's name when "Myna" is given as phonemes.
std::string with_possessives_joined(std::string text) {
  static const Rules rules(
      {}, {{R"((\p{Co})'s\b)", [](const Match& m) {
              const std::string last = ipa_of(code_points(m[1]));
              const char* ending = is_among(last, "s z ʃ ʒ") ? "ɪz" : is_among(last, "p t k f θ") ? "s" : "z";
              return m[1] + inline_phonemes(ending);
            }}});
  return rules.apply(std::move(text));
}

bool has_sound(std::string_view text) {
  return std::ranges::any_of(code_points(text),
                             [](char32_t c) { return characters::is_alphanumeric(c) || is_inline_phoneme(c); });
}

}  // namespace

// Until the words tell otherwise, a text is taken for English.
Reader::Reader(ReaderOptions options)
    : options_(std::move(options)), language_(Language::named(options_.language.empty() ? "en" : options_.language)) {}

std::string Reader::read(std::u32string_view piece) {
  std::string text = speakable_text(piece);
  if (options_.lexicon) {
    text = options_.lexicon->apply(text, [this](auto word, auto ipa) { return phonemes(word, ipa); });
  }
  static const Pattern kAnswer(
      "[✓✔✅☑✗✘❌👍👎💔]|:-?[()]");  // It may follow a sentence's end, and so be a piece alone.
  if (!has_sound(text) && !kAnswer.occurs_in(text)) return "";
  if (options_.language.empty()) language_ = Language::guess(text, language_);
  if (language_.code == "en") text = with_possessives_joined(std::move(text));
  text = in_words(std::move(text), language_);
  if (options_.has_phonemizer) text = without_foreign_scripts(text);
  return has_sound(text) ? with_plain_punctuation(std::move(text)) : "";
}

std::string Reader::phonemes(std::string_view word, std::string_view ipa) {
  if (options_.has_phonemizer) return inline_phonemes(ipa);
  warn("this model takes no phonemes, so it reads those words as they are written");
  return std::string(word);
}

void Reader::warn(std::string line) {
  if (warned_.size() < kMostWarnings && warned_.insert(line).second) warnings_.push_back(std::move(line));
}

// A phonemizer would name each such letter, or say its code point.
std::string Reader::without_foreign_scripts(std::string_view text) {
  constexpr char32_t kLastLatinLetter = 0x24F;
  std::string kept;
  bool is_leaving_out = false;
  for (const char32_t character : code_points(text)) {
    const bool is_rare = character > kLastLatinLetter && characters::is_letter(character);
    const std::string script = is_rare ? foreign_script(language_.code, character) : "";
    if (!script.empty()) {
      warn(fmt::format("this voice cannot read {} script, so that text is left out",
                       script == "Han" ? "Chinese (Han)" : script));
    }
    // Their marks and wide punctuation go with them.
    is_leaving_out = !script.empty() || (is_leaving_out && (is_rare || characters::is_chinese_or_japanese(character)));
    if (is_leaving_out) {
      kept += ' ';
    } else if (language_.code == "en" && character >= U'Ḁ' && character <= U'ỿ') {  // As in "Nguyễn".
      kept += Normalizer{.strips_accents = true}(to_utf8(character));
    } else {
      kept += to_utf8(character);
    }
  }
  return kept;
}

}  // namespace myna
