#include "tts/piece_splitter.h"

#include <algorithm>
#include <utility>

#include "text/characters.h"
#include "text/utf8.h"

namespace myna {
namespace {

using namespace characters;

// In letters, of which people say about 13 a second.
constexpr int kLongestPiece = 250;
constexpr int kLongestEagerPiece = 80;
constexpr int kLettersInIdeograph = 3;

constexpr std::size_t kMostPendingCharacters = 4096;  // White space weighs nothing.
constexpr std::size_t kLongestLineMark = 7;           // "###### "
constexpr std::size_t kLongestTellingWord = 24;
constexpr std::size_t kLongestSpoken = 600;  // In bytes. Numbers and a lexicon can make a piece many times longer.
constexpr double kLongestBreakSeconds = 10;

int weight_of(char32_t character) {
  if (is_space(character)) return 0;
  return is_chinese_or_japanese(character) || is_number(character) ? kLettersInIdeograph : 1;
}

// Whether "A B" may be part of an amount or a date, which must be read as a whole. `at` is the space.
bool touches_number(std::u32string_view text, std::size_t at) {
  const std::u32string_view near = text.substr(at - std::min<std::size_t>(at, 3), 6);
  return std::ranges::any_of(near, is_number);
}

// Where to cut words that are too many for one piece: after a comma or at a space, and never within a character.
std::size_t first_part_size(std::string_view spoken) {
  if (spoken.size() <= kLongestSpoken) return spoken.size();
  const std::string_view most = spoken.substr(0, kLongestSpoken);
  for (const std::string_view gap : {", ", " "}) {
    const std::size_t last = most.rfind(gap);
    if (last != std::string_view::npos && last > most.size() / 3) return last + gap.size();
  }
  return complete_prefix_length(most);
}

// Where Markdown has been parsed already, "> 5 years" is no quotation. As ">5 years" it cannot be taken for one.
std::u32string with_sign_joined(std::u32string_view text) {
  std::u32string joined(text);
  if (text.size() > 2 && text.starts_with(U"> ") && is_number(text[2])) joined.erase(1, 1);
  return joined;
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
  for (const char32_t character : code_points(std::string_view(partial_character_).substr(0, complete)))
    add(markup_.add(character, reader_));
  partial_character_.erase(0, complete);
}

void PieceSplitter::finish() {
  for (const char32_t character : code_points(std::exchange(partial_character_, {})))
    add(markup_.add(character, reader_));
  add(markup_.finish(reader_));
  settle_ending(' ');
  cut_all(Pause::paragraph);
  if (!source_.empty() || next_break_)
    pieces_.push_back({.text = to_utf8(std::exchange(source_, {})), .break_seconds = std::exchange(next_break_, {})});
}

std::optional<SpeechPiece> PieceSplitter::take() {
  if (pieces_.empty()) return std::nullopt;
  SpeechPiece piece = std::move(pieces_.front());
  pieces_.pop_front();
  return piece;
}

void PieceSplitter::add(const std::vector<reading::Fragment>& fragments) {
  for (const reading::Fragment& fragment : fragments) {
    source_ += fragment.source;
    shown_ += fragment.shown;
    for (const char32_t character : fragment.text) add(character);
    if (fragment.break_seconds) {
      settle_ending(' ');
      cut_all(Pause::none);
      next_break_ = std::min(next_break_.value_or(0) + *fragment.break_seconds, kLongestBreakSeconds);
    }
    if (pending_.empty() && source_.size() > kMostPendingCharacters) add_pieces({source_.size(), shown_.size()}, "");
  }
}

void PieceSplitter::add(char32_t character) {
  const bool has_word = unsettled_ > 0 && is_alphanumeric(last_) && !is_alphanumeric(character);
  if (has_word || is_space(character) || pending_.size() - unsettled_ > kLongestTellingWord) settle_ending(character);
  if (character == '\n' && last_ == '\r') {
    append(character);
  } else if (is_space(character)) {
    add_space(character);
  } else {
    add_visible(character);
  }
  last_ = character;
  if (weight_ > (wants_clause() ? kLongestEagerPiece : kLongestPiece)) cut_overlong();
  if (pending_.size() > kMostPendingCharacters) cut_all(Pause::none);
}

void PieceSplitter::append(char32_t character) {
  pending_ += character;
  ends_.push_back({source_.size(), shown_.size()});
  weight_ += weight_of(character);
}

void PieceSplitter::add_space(char32_t space) {
  if (!is_space(last_)) ending_ = ending_of(pending_);
  append(space);
  if (ending_ == Ending::certain) cut_all(Pause::sentence);
  // After a colon, the next word must show that no signed amount follows.
  if (ending_ == Ending::clause && wants_clause() && last_ != ':' && !touches_number(pending_, pending_.size() - 2))
    cut_all(Pause::clause);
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
    if (ending_ > Ending::clause || (ending_ == Ending::clause && wants_clause())) unsettled_ = pending_.size();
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
  append(character);
}

// The word after a doubtful ending is complete, and `next` follows it.
void PieceSplitter::settle_ending(char32_t next) {
  const std::size_t length = std::exchange(unsettled_, 0);
  if (length == 0) return;
  const std::u32string_view text = std::u32string_view(pending_).substr(0, length);
  if (!ends_before(text, pending_.substr(length) + next)) return;
  const bool is_clause = ending_of(code_points(trim(to_utf8(text)))) == Ending::clause;
  cut(length, is_clause ? Pause::clause : Pause::sentence);
}

// At the last clause's end or else the last space, unless that would leave a scrap.
void PieceSplitter::cut_overlong() {
  if (unsettled_ > 0) return;  // The sentence may turn out to have ended.
  const std::u32string_view text = pending_;
  std::size_t clause_end = 0, word_end = 0;
  bool has_plain_gap = false;
  int weight = 0;
  for (std::size_t at = 2; at < text.size(); ++at) {
    weight += weight_of(text[at - 1]);
    if (weight < weight_ / 3 || is_space(text[at - 1])) continue;
    const std::u32string_view before = text.substr(0, at);
    if (!is_space(text[at])) {
      if (unspaced_ending_of(before, text[at]) != Ending::none) clause_end = at;
      continue;
    }
    const bool may_part_amount = touches_number(text, at) || text[at - 1] == '.' || at + 2 >= text.size();
    if (!may_part_amount || !has_plain_gap) word_end = at;
    has_plain_gap |= !may_part_amount;
    const bool parts_date = is_number(text[at - 2]) && at + 1 < text.size() && is_number(text[at + 1]);
    if (ending_of(before) == Ending::clause && !parts_date) clause_end = at;
  }
  if (clause_end != 0) return cut(clause_end, Pause::clause);
  cut(word_end != 0 ? word_end : text.size() - 1, Pause::none);
}

void PieceSplitter::cut(std::size_t length, Pause pause) {
  if (length > 0) {
    const std::u32string_view text = std::u32string_view(pending_).substr(0, length);
    const bool is_silent = is_fence_ || (is_in_code_ && options_.skips_code);
    const Ends ends = ends_[length - 1];
    add_pieces(ends, is_silent ? "" : reader_.read(options_.markup ? text : with_sign_joined(text)));
    ends_.erase(ends_.begin(), ends_.begin() + static_cast<std::ptrdiff_t>(length));
    for (Ends& later : ends_) later = {later.in_source - ends.in_source, later.in_shown - ends.in_shown};
    unsettled_ -= std::min(unsettled_, length);
    for (const char32_t character : text) weight_ -= weight_of(character);
    pending_.erase(0, length);
    line_offset_ -= std::min(line_offset_, length);
  }
  next_pause_ = std::max(next_pause_, pause);
  if (pending_.empty()) ending_ = Ending::none;
}

// The first of them gets all of the source.
void PieceSplitter::add_pieces(Ends ends, std::string_view spoken) {
  std::string text = to_utf8(source_.substr(0, ends.in_source)), shown = to_utf8(shown_.substr(0, ends.in_shown));
  source_.erase(0, ends.in_source);
  shown_.erase(0, ends.in_shown);
  if (spoken.empty()) return pieces_.push_back({.text = std::move(text), .shown = std::move(shown)});
  while (!spoken.empty()) {
    const std::size_t size = first_part_size(spoken);
    const Pause pause = std::exchange(next_pause_, Pause::none);
    pieces_.push_back({.text = std::exchange(text, {}),
                       .shown = std::exchange(shown, {}),
                       .spoken = std::string(trim(spoken.substr(0, size))),
                       .pause = std::exchange(has_spoken_, true) ? pause : Pause::none,
                       .break_seconds = std::exchange(next_break_, {})});
    spoken.remove_prefix(size);
  }
}

}  // namespace myna
