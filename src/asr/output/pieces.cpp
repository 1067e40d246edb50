#include "asr/output/pieces.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <string_view>

#include "asr/output/articles.h"
#include "asr/output/fields.h"
#include "text/characters.h"
#include "text/unicode_category.h"
#include "text/utf8.h"

namespace myna {
namespace {

using characters::is_unspaced;

constexpr std::u32string_view kSentenceMarks = U".!?…。！？؟۔।॥։።။។";
constexpr std::u32string_view kClauseMarks = U",;:–—、，；：،؛၊";
constexpr std::u32string_view kClosingMarks = U"\"')]’”»」』）】》";
constexpr std::u32string_view kOpeningMarks = U"([‘“«「『（【《";
constexpr auto kTitles = std::to_array<std::u32string_view>(
    {U"Mr.", U"Mrs.", U"Ms.", U"Dr.", U"Prof.", U"St.", U"Mt.", U"Sr.", U"Sra.", U"Hr.", U"vs."});

bool is_one_of(char32_t c, std::u32string_view set) { return set.find(c) != std::u32string_view::npos; }

// For neighbours with no space between them. Punctuation and combining marks stay with their letter.
bool may_part(char32_t before, char32_t after) {
  const utf8proc_category_t kind = unicode_category(after);
  const bool starts_a_word = kind == UTF8PROC_CATEGORY_LO || kind == UTF8PROC_CATEGORY_LU ||
                             kind == UTF8PROC_CATEGORY_LL || kind == UTF8PROC_CATEGORY_ND ||
                             is_one_of(after, kOpeningMarks);
  return starts_a_word && !is_one_of(before, kOpeningMarks) && (is_unspaced(before) || is_unspaced(after));
}

// A title, an initial, or letters with stops between them, such as "U.S.".
bool is_abbreviation(std::u32string_view word) {
  if (std::ranges::find(kTitles, word) != kTitles.end()) return true;
  if (word.size() < 2 || word.back() != U'.') return false;
  const utf8proc_category_t kind = unicode_category(word[word.size() - 2]);
  if (word.size() == 2) return kind == UTF8PROC_CATEGORY_LU && word != U"I.";
  return word[word.size() - 3] == U'.' && (kind == UTF8PROC_CATEGORY_LU || kind == UTF8PROC_CATEGORY_LL);
}

// `spaced` says whether a space has come since the last piece. The word's time is shared among its characters.
void append_word(std::vector<Piece>& pieces, bool& spaced, const Word& word, int max_width) {
  const std::u32string text = code_points(one_line(word.text));
  const std::size_t first = text.starts_with(U' ') ? 1 : 0;
  const auto width = static_cast<double>(text.find_last_not_of(U' ') + 1 - first);
  const double start = rounded_time(word.start), end = rounded_time(word.end);
  const auto time_at = [&](std::size_t i) { return std::lerp(start, end, static_cast<double>(i - first) / width); };
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == U' ') {
      spaced = true;
      continue;
    }
    const bool may_split = i == first || width > max_width;
    if (pieces.empty() || spaced || (may_split && may_part(pieces.back().text.back(), text[i]))) {
      pieces.push_back({.spaced = spaced, .start = time_at(i)});
    }
    pieces.back().text += text[i];
    pieces.back().end = time_at(i + 1);
    spaced = false;
  }
}

void put_in_brackets(std::vector<Piece>& pieces) {
  for (Piece& piece : pieces) piece.ends_in_brackets = &piece != &pieces.back();
  pieces.front().text = U'[' + pieces.front().text;
  pieces.back().text += U']';
  pieces.back().ends_in_article = false;
}

std::vector<Word> estimated_words(const Segment& segment) {
  std::vector<Piece> pieces;
  bool spaced = false;
  append_word(pieces, spaced, {.text = segment.text, .start = segment.start, .end = segment.end}, /*max_width=*/0);
  std::vector<Word> words;
  words.reserve(pieces.size());
  for (const Piece& piece : pieces) {
    if (!words.empty()) words.back().end = piece.start;  // The time of a space is no pause.
    words.push_back({to_utf8(piece.spaced ? U' ' + piece.text : piece.text), piece.start, piece.end});
  }
  return words;
}

// A stop does not end a sentence within a word, such as "3.5", nor before its closing quote.
bool parts_sentences(std::string_view word, std::string_view next) {
  if (!ends_sentence(word) || trim(next).empty()) return false;
  const char32_t before = code_points(one_line(word)).back(), after = code_points(one_line(next)).front();
  return before == U' ' || after == U' ' || may_part(before, after);
}

}  // namespace

Boundary boundary_after(std::u32string_view text) {
  const std::size_t last = text.find_last_not_of(kClosingMarks);
  if (last == std::u32string_view::npos || is_abbreviation(text)) return Boundary::word;
  if (is_one_of(text[last], kSentenceMarks)) return Boundary::sentence;
  return is_one_of(text[last], kClauseMarks) ? Boundary::clause : Boundary::word;
}

std::vector<Piece> split_into_pieces(const Segment& segment, int max_width) {
  std::vector<Piece> pieces;
  bool spaced = false;
  for (const Word& word : segment.words) append_word(pieces, spaced, word, max_width);
  if (segment.words.empty()) {
    append_word(pieces, spaced, {.text = segment.text, .start = segment.start, .end = segment.end}, max_width);
  }
  if (pieces.empty()) return pieces;

  for (std::size_t i = 0; i < pieces.size(); ++i) {
    pieces[i].boundary = boundary_after(pieces[i].text);
    pieces[i].ends_in_article = is_article(pieces[i].text, segment.language);
    // Where words have no spaces between them, a space parts clauses.
    if (i > 0 && pieces[i].spaced && is_unspaced(pieces[i - 1].text.back()) && is_unspaced(pieces[i].text.front())) {
      pieces[i - 1].boundary = std::max(pieces[i - 1].boundary, Boundary::clause);
    }
  }
  pieces.front().spaced |= !is_unspaced(pieces.front().text.front());
  pieces.back().boundary = std::max(pieces.back().boundary, Boundary::segment);
  if (segment.mismatch == Mismatch::not_in_text) put_in_brackets(pieces);
  return pieces;
}

bool ends_sentence(std::string_view text) {
  const std::string line = trimmed_line(text);
  return boundary_after(code_points(line.substr(line.rfind(' ') + 1))) == Boundary::sentence;
}

std::vector<Segment> split_into_sentences(const Segment& segment) {
  const std::vector<Word> words = segment.words.empty() ? estimated_words(segment) : segment.words;
  std::vector<Segment> sentences;
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (i == 0 || parts_sentences(words[i - 1].text, words[i].text)) {
      sentences.push_back({.start = i == 0 ? segment.start : words[i].start,
                           .language = segment.language,
                           .speaker = segment.speaker,
                           .speaker_name = segment.speaker_name,
                           .starts_paragraph = i == 0 && segment.starts_paragraph,
                           .mismatch = segment.mismatch});
    }
    Segment& sentence = sentences.back();
    sentence.text += words[i].text;
    if (!segment.words.empty()) sentence.words.push_back(words[i]);
    const bool is_last = i + 1 == words.size();
    sentence.end = is_last ? segment.end : words[i].end;
    sentence.ends_turn = is_last && segment.ends_turn;
  }
  return sentences;
}

}  // namespace myna
