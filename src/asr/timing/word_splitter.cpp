#include "asr/timing/word_splitter.h"

#include <algorithm>
#include <utility>

#include "text/characters.h"
#include "text/unicode_category.h"
#include "text/utf8.h"

namespace myna {
namespace {

bool is_mark(char32_t character) {
  return unicode_category(character) >= UTF8PROC_CATEGORY_MN && unicode_category(character) <= UTF8PROC_CATEGORY_ME;
}

bool is_silent(char32_t character) {
  const utf8proc_category_t kind = unicode_category(character);
  const bool punctuation = kind >= UTF8PROC_CATEGORY_PC && kind <= UTF8PROC_CATEGORY_PO;
  return (punctuation && std::u32string_view(U"%&@#").find(character) == std::u32string_view::npos) ||
         kind >= UTF8PROC_CATEGORY_ZS;
}

bool opens(char32_t character) {
  return unicode_category(character) == UTF8PROC_CATEGORY_PS || character == U'“' || character == U'«' ||
         character == U'¿' || character == U'¡';
}

// Wide Latin letters and digits make words as the narrow ones do.
bool is_unspaced(char32_t character) {
  return characters::is_unspaced(character) && (character < 0xFF01 || character > 0xFF9F);
}

bool is_katakana(char32_t character) { return character >= 0x30A1 && character <= 0x30FA; }
bool is_han(char32_t character) { return character >= 0x3400 && is_unspaced(character); }
bool is_kana(char32_t character) { return character >= 0x3041 && character <= 0x30FF; }

// A change of script is the best sign of a new word, and some signs only ever lengthen the syllable before them.
bool continues_japanese_word(char32_t before, char32_t next) {
  if (std::u32string_view(U"ー々ぁぃぅぇぉっゃゅょんァィゥェォッャュョン").find(next) != std::u32string_view::npos)
    return true;
  return (is_han(before) && is_han(next)) || ((is_katakana(before) || before == U'ー') && is_katakana(next));
}

// The fewest tokens that make whole characters.
struct Piece {
  int begin, end;
  std::u32string text;

  bool silent() const { return std::ranges::all_of(text, is_silent); }
};

std::vector<Piece> whole_character_pieces(std::span<const std::string> tokens) {
  std::vector<Piece> pieces;
  std::string bytes;
  for (int begin = 0, i = 0; i < std::ssize(tokens); ++i) {
    bytes += tokens[i];
    if (i + 1 < std::ssize(tokens) && (bytes.empty() || complete_prefix_length(bytes) < bytes.size())) continue;
    pieces.push_back({std::exchange(begin, i + 1), i + 1, code_points(std::exchange(bytes, {}))});
  }
  return pieces;
}

bool starts_a_word(const std::vector<Piece>& pieces, std::size_t index, bool japanese) {
  const Piece& piece = pieces[index];
  if (piece.text.empty()) return false;
  const char32_t first = piece.text.front();
  if (piece.silent()) {
    // A space before closing punctuation, as in French, does not part it from its word.
    const bool leads = index + 1 < pieces.size() && !pieces[index + 1].text.starts_with(U' ');
    return leads && (first == U' ' || (opens(first) && first > 0x7F));
  }
  const char32_t before = pieces[index - 1].text.back();
  if (japanese && continues_japanese_word(before, first)) return false;
  return first == U' ' ||
         (!is_mark(first) && (is_unspaced(first) || is_unspaced(before) || (before > 0x2FFF && is_silent(before))));
}

}  // namespace

std::vector<WordTokens> split_words(std::span<const std::string> tokens) {
  const std::vector<Piece> pieces = whole_character_pieces(tokens);
  const bool japanese =
      std::ranges::any_of(pieces, [](const Piece& piece) { return std::ranges::any_of(piece.text, is_kana); });
  std::vector<WordTokens> words;
  bool spoken = false;  // The current word has more than punctuation.
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    const Piece& piece = pieces[i];
    if (words.empty() || (spoken && starts_a_word(pieces, i, japanese))) {
      words.push_back({piece.begin, piece.begin, piece.end, piece.end});
      spoken = false;
    }
    words.back().end = piece.end;
    if (piece.silent()) continue;
    if (!std::exchange(spoken, true)) words.back().spoken_begin = piece.begin;
    words.back().spoken_end = piece.end;
  }
  return words;
}

}  // namespace myna
