#include "tts/speakable_text.h"

#include <algorithm>

#include "text/characters.h"
#include "text/tokenizer/normalizer.h"
#include "text/utf8.h"

namespace myna {
namespace {

using namespace characters;

constexpr auto kAbsent = std::u32string_view::npos;

// A terminal's "ESC [ 1 ; 31 m".
std::u32string without_colours(std::u32string text) {
  for (std::size_t start = text.find(U"\033["); start != kAbsent; start = text.find(U"\033[", start)) {
    const std::size_t letter = text.find_first_not_of(U"0123456789;", start + 2);
    text.erase(start, letter == kAbsent ? kAbsent : letter + 1 - start);
  }
  return text;
}

// A letter and its accent as one character, which is how the models' dictionaries spell them.
std::string composed(std::string_view text) { return Normalizer{.form = UnicodeForm::nfc}(text); }

// "[words](address)" becomes "words".
std::u32string without_link_targets(std::u32string text) {
  for (std::size_t middle = text.find(U"]("); middle != kAbsent; middle = text.find(U"](", middle + 1)) {
    const std::size_t open = text.rfind('[', middle), close = text.find_first_of(U") ", middle);
    if (open == kAbsent || close == kAbsent || text[close] != ')') continue;
    text.erase(middle, close + 1 - middle);
    const std::size_t start = open > 0 && text[open - 1] == '!' ? open - 1 : open;
    text.erase(start, open + 1 - start);
    middle = start;
  }
  return text;
}

// Without the marks that start a heading, a list's item or a quotation.
std::u32string_view without_line_marks(std::u32string_view text) {
  while (true) {
    const std::size_t end = text.find_first_not_of(U"#>-+*•");
    if (end == kAbsent || text[end] != ' ') return text;
    text.remove_prefix(end + 1);
  }
}

// What the character at `at` is read as: itself, a space, or 0 for nothing.
char32_t reading_of(std::u32string_view text, std::size_t at) {
  const char32_t before = at > 0 ? text[at - 1] : 0, after = at + 1 < text.size() ? text[at + 1] : 0;
  const char32_t character = text[at];
  const bool stands_alone = before == ' ' && after == ' ';
  if (character == '*') return stands_alone || (is_number(before) && is_number(after)) ? character : 0;
  if (character == '_') return is_alphanumeric(before) && is_alphanumeric(after) ? ' ' : 0;
  if (character == '`' || (character == '~' && (before == '~' || after == '~'))) return 0;
  return character == '|' || is_picture(character) ? ' ' : character;
}

// A line break is a space, unless it follows a word's hyphen or lies in a script without spaces.
std::u32string on_one_line(std::u32string_view text) {
  std::u32string line;
  bool has_gap = false, has_break = false;
  for (const char32_t character : text) {
    if (is_space(character)) {
      has_gap = true;
      has_break |= character == '\n' || character == '\r';
    } else if (!is_invisible(character)) {
      if (has_break && character == '>') continue;  // A quotation goes on.
      if (has_gap && !line.empty()) {
        const bool is_hyphenated = line.size() > 1 && line.back() == '-' && is_letter(line.end()[-2]);
        if (!has_break ||
            !(is_hyphenated || (is_chinese_or_japanese(line.back()) && is_chinese_or_japanese(character))))
          line += ' ';
      }
      line += character;
      has_gap = has_break = false;
    }
  }
  return line;
}

}  // namespace

std::string speakable_text(std::u32string_view text) {
  const std::u32string line = without_link_targets(on_one_line(without_colours(std::u32string(text))));
  const std::u32string_view body = without_line_marks(line);
  std::u32string read;
  for (std::size_t at = 0; at < body.size(); ++at) {
    if (const char32_t reading = reading_of(body, at)) read += reading;
  }
  return std::ranges::any_of(read, is_alphanumeric) ? composed(to_utf8(on_one_line(read))) : "";
}

}  // namespace myna
