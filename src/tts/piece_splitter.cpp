#include "tts/piece_splitter.h"

#include <algorithm>
#include <utility>

#include "text/characters.h"
#include "text/utf8.h"
#include "tts/speakable_text.h"

namespace myna {
namespace {

using namespace characters;

// In letters, of which people say about 13 a second.
constexpr int kLongestPiece = 250;
constexpr int kLongestEagerPiece = 80;
constexpr int kLettersInIdeograph = 3;

constexpr std::size_t kMostPendingCharacters = 4096;  // White space weighs nothing.
constexpr std::size_t kLongestLineMark = 7;           // "###### "

int weight_of(char32_t character) {
  if (is_space(character) || is_invisible(character)) return 0;
  return is_chinese_or_japanese(character) || is_number(character) ? kLettersInIdeograph : 1;
}

bool continues_colour_code(std::u32string_view text, char32_t next) {
  if (text.ends_with('\033')) return next == '[';
  return !is_space(next) && open_colour_code(text) != std::string_view::npos;
}

bool is_heading(std::u32string_view line) {
  const std::size_t end = line.find_first_not_of('#');
  return end > 0 && end < line.size() && line[end] == ' ';
}

// Whether `line` is just the mark of a heading, a table's row or a list's item, and its space.
bool is_line_mark(std::u32string_view line) {
  if (line.find(' ') + 1 != line.size()) return false;
  const std::size_t digits = line.find_first_not_of(U"0123456789");
  if (digits > 0) return digits <= 2 && (line.substr(digits) == U". " || line.substr(digits) == U") ");
  return is_heading(line) || line == U"- " || line == U"* " || line == U"+ " || line == U"• " || line == U"| ";
}

}  // namespace

void PieceSplitter::push(std::string_view bytes) {
  partial_character_ += bytes;
  const std::size_t complete = complete_prefix_length(partial_character_);
  for (const char32_t character : code_points(std::string_view(partial_character_).substr(0, complete))) add(character);
  partial_character_.erase(0, complete);
}

void PieceSplitter::finish() {
  for (const char32_t character : code_points(std::exchange(partial_character_, {}))) add(character);
  cut_all(Pause::paragraph);
}

std::optional<SpeechPiece> PieceSplitter::take() {
  if (pieces_.empty()) return std::nullopt;
  SpeechPiece piece = std::move(pieces_.front());
  pieces_.pop_front();
  return piece;
}

void PieceSplitter::add(char32_t character) {
  const bool is_hidden = is_invisible(character) || continues_colour_code(pending_, character);
  if (is_hidden || (character == '\n' && last_ == '\r')) {
    pending_ += character;
    weight_ += weight_of(character);
  } else if (is_space(character)) {
    add_space(character);
  } else {
    add_visible(character);
  }
  if (!is_hidden) last_ = character;
  if (weight_ > (wants_clause() ? kLongestEagerPiece : kLongestPiece)) cut_overlong();
  if (pending_.size() > kMostPendingCharacters) cut_all(Pause::none);
}

void PieceSplitter::add_space(char32_t space) {
  if (!is_space(last_)) ending_ = ending_of(pending_);
  pending_ += space;
  if (ending_ == Ending::certain) cut_all(Pause::sentence);
  if (ending_ == Ending::clause && wants_clause()) cut_all(Pause::clause);
  if (space == '\n' || space == '\r') return end_line();
  if (line_start_.empty() || line_start_.size() >= kLongestLineMark) return;
  line_start_ += ' ';
  if (is_line_mark(line_start_)) {
    cut(line_offset_, Pause::sentence);
    ending_ = Ending::none;
  }
}

// Most line breaks only wrap a paragraph.
void PieceSplitter::end_line() {
  if (line_start_.empty() || is_heading(line_start_) || is_fence_) {
    cut_all(Pause::paragraph);
  } else if (is_in_code_ || ending_ == Ending::likely) {
    cut_all(Pause::sentence);
  }
  is_in_code_ ^= std::exchange(is_fence_, false);
  line_start_.clear();
  line_offset_ = pending_.size();
}

void PieceSplitter::add_visible(char32_t character) {
  if (is_space(last_)) {
    const bool goes_on = is_lower_case(character) || is_number(character);
    if (ending_ >= Ending::possible && !goes_on) cut_all(Pause::sentence);
  } else {
    const Ending ending = unspaced_ending_of(pending_, character);
    if (ending == Ending::certain) cut_all(Pause::sentence);
    if (ending == Ending::clause && wants_clause()) cut_all(Pause::clause);
  }
  ending_ = Ending::none;
  if (character == '`' && last_ != '`') is_fence_ = false;  // The code ends on the line that it began on.
  if (character == '`' && line_start_ == U"``") {
    cut(line_offset_, Pause::paragraph);
    is_fence_ = true;
  }
  if (line_start_.size() < kLongestLineMark) line_start_ += character;
  pending_ += character;
  weight_ += weight_of(character);
}

// At the last clause's end or else the last space, unless that would leave a scrap.
void PieceSplitter::cut_overlong() {
  const std::u32string_view text = pending_;
  std::size_t clause_end = 0, word_end = 0;
  int weight = 0;
  for (std::size_t at = 1; at < text.size(); ++at) {
    weight += weight_of(text[at - 1]);
    if (weight < weight_ / 3 || is_space(text[at - 1])) continue;
    if (is_space(text[at])) word_end = at;
    const std::u32string_view before = text.substr(0, at);
    if ((word_end == at ? ending_of(before) : unspaced_ending_of(before, text[at])) != Ending::none) clause_end = at;
  }
  if (clause_end != 0) return cut(clause_end, Pause::clause);
  cut(word_end != 0 ? word_end : text.size() - 1, Pause::none);
}

void PieceSplitter::cut(std::size_t length, Pause pause) {
  if (length > 0) {
    const std::u32string_view text = std::u32string_view(pending_).substr(0, length);
    const bool is_silent = is_fence_ || (is_in_code_ && options_.skips_code);
    SpeechPiece piece{.text = to_utf8(text), .spoken = is_silent ? "" : speakable_text(text)};
    if (!piece.spoken.empty()) {
      piece.pause = has_spoken_ ? next_pause_ : Pause::none;
      next_pause_ = Pause::none;
      has_spoken_ = true;
    }
    pieces_.push_back(std::move(piece));
    for (const char32_t character : text) weight_ -= weight_of(character);
    pending_.erase(0, length);
    line_offset_ -= std::min(line_offset_, length);
  }
  next_pause_ = std::max(next_pause_, pause);
  if (pending_.empty()) ending_ = Ending::none;
}

}  // namespace myna
