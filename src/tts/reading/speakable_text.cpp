#include "tts/reading/speakable_text.h"

#include <algorithm>
#include <utility>

#include "text/characters.h"
#include "text/tokenizer/normalizer.h"
#include "text/utf8.h"
#include "tts/reading/icu.h"
#include "tts/reading/inline_phonemes.h"
#include "tts/reading/numerals.h"
#include "tts/reading/rules.h"

namespace myna::reading {
namespace {

using namespace characters;

// A line break is a space, unless it follows a word's hyphen or lies in a script without spaces.
std::u32string on_one_line(std::u32string_view text) {
  std::u32string line;
  std::u32string gap;
  for (const char32_t character : text) {
    if (is_space(character)) {
      gap += character;
      continue;
    }
    const bool has_break = gap.find_first_of(U"\n\r") != std::u32string::npos;
    if (has_break && character == '>' && line.starts_with('>')) continue;  // A quotation goes on.
    if (!gap.empty() && !line.empty()) {
      const bool is_hyphenated = line.size() > 1 && line.back() == '-' && is_letter(line.end()[-2]);
      const bool is_joined =
          is_hyphenated || (is_chinese_or_japanese(line.back()) && is_chinese_or_japanese(character));
      if (!has_break || !is_joined) line += gap.size() == 1 && gap[0] > U' ' ? gap[0] : U' ';
    }
    line += character;
    gap.clear();
  }
  return line;
}

std::string compatible(std::string_view text) { return Normalizer{.form = UnicodeForm::nfkc}(text); }

Words small_capitals(const Match& m) {
  constexpr std::u32string_view kAlphabet = U"ᴀʙᴄᴅᴇꜰɢʜɪᴊᴋʟᴍɴᴏᴘǫʀꜱᴛᴜᴠᴡxʏᴢ";
  std::u32string word = code_points(m[0]);
  for (char32_t& letter : word) {
    if (const std::size_t at = kAlphabet.find(letter); at != std::u32string_view::npos) letter = U'a' + at;
  }
  return to_utf8(word);
}

Words ascii_digits(const Match& m) {
  std::string digits;
  for (const char32_t digit : code_points(m[0])) digits += static_cast<char>('0' + digit_value(digit));
  return digits;
}

// Unicode's compatibility form gives plain letters, but it would also make 106 of 10⁶ and 11/2 of 1½.
const Rules& letter_rules() {
  static const Rules rules(
      {{"raised", "[⁰¹²³⁴-⁹]"}},
      {
          {R"(\b\d{1,3}(?:[\x{A0}\x{2009}\x{202F}]\d{3})+\b)", [](const Match& m) { return digits_in(m[0]); }},
          {"[™®℠†‡]", ""},
          // After a word, a raised number marks a footnote.
          {R"((?:\p{Ll}{4}|\pL\p{Ll}{2}(?<!sin|cos|tan|log|sec)|[.,;:!?"”])\K<raised>+(?:[,˒]<raised>+)*)", ""},
          {R"((?<!\S)<raised>+)", [](const Match& m) { return compatible(m[0]); }},  // As in "¹⁴C".
          {R"([⁺⁻]?(?:<raised>+|ⁿ))", [](const Match& m) { return '^' + compatible(m[0]); }},
          {R"((?<=\d)[₀-₉]+)", [](const Match& m) { return ' ' + compatible(m[0]); }},
          {R"([¼-¾⅐-⅞①-⑳])", [](const Match& m) { return compatible(m[0]); }},
          {R"([’ʼ´‛]|(?<=\pL)[‘ʻ](?=\pL))", "'"},
          {R"([‐‑])", "-"},
          {"‒", "–"},
          {"―", "—"},
          {"№", "No. "},
          {R"(\pL*[ᴀ-ᴢ]\pL*)", small_capitals},
          {"㎡", " m^2"},
          {"㎥", " m^3"},
      });
  return rules;
}

// Chinese keeps its wide punctuation, and Spanish the º of its ordinals.
std::string in_plain_letters(const std::string& text) {
  static const Pattern kWide(R"([\p{Han}\p{Hiragana}\p{Katakana}])");
  static const Rules kAfterwards({}, {{"[⁄∕]", "/"}, {R"( \p{M}+)", " "}, {R"(\d*[^\D0-9]\d*)", ascii_digits}});
  const std::u32string_view kept = kWide.occurs_in(text) ? U"ºª，！？：；（）" : U"ºª";
  const std::u32string letters = code_points(letter_rules().apply(text));
  std::string plain;
  for (std::u32string_view rest = letters; !rest.empty();) {
    const std::size_t end = std::min(rest.find_first_of(kept), rest.size());
    plain += compatible(to_utf8(rest.substr(0, end))) + to_utf8(rest.substr(end, 1));
    rest.remove_prefix(std::min(end + 1, rest.size()));
  }
  return kAfterwards.apply(std::move(plain));
}

// Those that are left tell yes from no, up from down, or one note from another.
std::string without_pictures(std::string_view text) {
  constexpr std::u32string_view kMeaningful = U"✓✔✅☑✗✘❌👍👎❤💔⬆⬇⬅➡▲▼♭♮★⭐";
  std::u32string letters = code_points(text);
  for (char32_t& letter : letters) {
    if (is_picture(letter) && !is_inline_phoneme(letter) && kMeaningful.find(letter) == std::u32string_view::npos)
      letter = ' ';
  }
  return to_utf8(on_one_line(letters));
}

const Rules& markdown_rules() {
  static const Rules rules(
      {},
      {
          // "> 5" on its own is a comparison, not a quotation.
          {R"(^(?!> [-$€£]?\d\S*(?: \S+){0,2}$)(?:(?:#+|>+|[-+*•◦‣→➡]) |>(?=\pL))+)", ""},
          {R"(\|?(?: ?:?-{2,}:? ?\|)+(?: ?:?-+:?)?)", ""},  // The line under a table's heads.
          {R"(^\| ?| ?\| ?$| #+$)", ""},
          {R"(\\([[:punct:]])(?<![A-Z]:..))", "$1"},
          {R"(\d\K ?\*\* ?(?=-?\d+(?!.*\*\*)))", "^"},
          {R"((\pL*)(\*{1,3})(\pL+)\2(\pL*))", "$1$3$4"},
          // An asterisk between two terms multiplies them.
          {R"((?:(?<= )\*(?= )|(?<=[\d)])\*(?=[\d(])|(?<=\b\w)\*(?=\w\b))(*SKIP)(*FAIL)|\*+)", ""},
          {R"(~~(?=\S)[^~]+~~ ?)", ""},  // Struck out.
          {R"(`+|~~|(?<![\pL\d])_+|_++(?![\pL\d]))", ""},
          {R"(\s\[\d{1,3}(?:[,–-] ?\d{1,3})*\](?=[.,;]|$))",
           [](const Match& m) {
             static const Pattern kCited(R"((?i)(?:\b(?:in|see|of|is|to|and|from|interval|range|list|array)|[=:])$)");
             return kCited.occurs_in(m.before()) ? Words() : "";
           }},
          {R"(!?\[(?![xX ]\])([^\[\]]*)\])", "$1"},
          {R"( \|\| )", " or "},
          {R"( ?[|•] ?)", ", "},
      });
  return rules;
}

}  // namespace

std::string speakable_text(std::u32string_view text) {
  std::string line = to_utf8(on_one_line(text));
  const bool is_ascii = std::ranges::all_of(text, [](char32_t character) { return character < 0x80; });
  if (!is_ascii) line = without_pictures(in_plain_letters(line));
  return markdown_rules().apply(std::move(line));
}

std::string with_plain_punctuation(std::string text) {
  static const Rules rules(
      {{"word", R"([\pL\pN\p{Co}])"}},
      {
          {R"((?<=\p{Ll})–(?=\p{Lu}\p{Ll})|_)", " "},  // As in "London–Paris".
          {R"(\pL\K ?(?:\.\.\.+|(?: \.){3,})(?=[\s"'“‘(]*<word>)|[,;:]\K ?\.\.\.+(?=\s*<word>))", ", "},
          {R"((?: ?(?:[—–]+|--+) ?| - )(?=["'“‘(¿¡]*<word>))", ", "},
          {R"(\s+)", " "},
          {R"(^[ ,.]+(?=[^ ,.])|^["“(]\K[ ,.]+|\(\K | (?=[,.)]|[;:!?](?:$|\s))| $)", ""},
          {R"([,;:!?]\K,+|,(?=[.;:!?)]))", ""},
      });
  return rules.apply(std::move(text));
}

}  // namespace myna::reading
