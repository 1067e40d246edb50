#include "tts/reading/markup_scanner.h"

#include <algorithm>
#include <utility>

#include "core/ascii.h"
#include "text/characters.h"
#include "text/utf8.h"
#include "tts/reading/entities.h"
#include "tts/reading/inline_phonemes.h"
#include "tts/reading/rules.h"

namespace myna::reading {
namespace {

using namespace characters;

constexpr std::size_t kLongestHeld = 1 << 20;  // A tag or a link may hold a whole picture.
constexpr std::size_t kLongestMark = 32;       // Of an entity, a footnote or a colour.
constexpr std::size_t kShownKept = 3;

bool among(std::u32string_view marks, char32_t character) { return marks.find(character) != std::string_view::npos; }
bool is_ascii_letter(char32_t character) { return character < 0x80 && is_letter(character); }
bool is_raised_digit(char32_t character) { return among(U"⁰¹²³⁴⁵⁶⁷⁸⁹", character); }

// Only a lexicon and SSML may put phonemes into a piece.
bool is_hidden(char32_t character) { return is_invisible(character) || is_inline_phoneme(character); }

// "[3]" marks a footnote if it clings to a word or a sentence's end, unlike the index of "x[3]".
bool is_footnote(std::u32string_view mark, std::u32string_view before) {
  static const Pattern kAnywhere(R"(^\[(?:\^[\w-]+|citation needed|clarification needed|edit|note \d+|nb \d+)\]$)");
  static const Pattern kNumbered(R"(^\[(?:[1-9]\d{0,2}(?:[,–-] ?\d{1,3})*|[a-z])\]$)");
  static const Pattern kClings(R"((?:\pL{3}|\d\d|[.,;:!?"”’')\]%>])$)");
  if (kAnywhere.occurs_in(to_utf8(mark))) return true;
  const bool is_letter_in_word = is_letter(mark[1]) && !before.empty() && is_alphanumeric(before.back());
  return kNumbered.occurs_in(to_utf8(mark)) && kClings.occurs_in(to_utf8(before)) && !is_letter_in_word;
}

}  // namespace

void MarkupScanner::add(char32_t character, std::vector<Token>& tokens) {
  if (!awaited_end_.empty()) return skip(character, tokens);
  if (kind_ == Kind::none) {
    track_code(character);
    kind_ = kind_begun_by(character);
    if (kind_ == Kind::none) return show(character, tokens);
    held_ = character;
    quote_ = 0;
    depth_ = 1;
    return;
  }
  held_ += character;
  const Verdict verdict = held_.size() > kLongestHeld ? Verdict::text : judge(character);
  if (verdict == Verdict::markup) accept(tokens);
  if (verdict != Verdict::text) return;
  held_.pop_back();  // It may begin markup of its own.
  reject(tokens);
  add(character, tokens);
}

void MarkupScanner::finish(std::vector<Token>& tokens) {
  if (kind_ == Kind::front_matter && judge_front_matter('\n') == Verdict::markup) accept(tokens);
  if (kind_ == Kind::colour) accept(tokens);
  while (kind_ != Kind::none) reject(tokens);
}

MarkupScanner::Kind MarkupScanner::kind_begun_by(char32_t character) const {
  if (character == '\033') return Kind::colour;
  if (code_backticks_ > 0) return Kind::none;
  if (character == '[') return Kind::footnote;
  if (character == '(' && shown_.ends_with(']')) return Kind::link_target;
  if (!has_tags_) return Kind::none;
  if (shown_.empty() && (character == '-' || character == '+')) return Kind::front_matter;
  return character == '<' ? Kind::tag : character == '&' ? Kind::entity : Kind::none;
}

MarkupScanner::Verdict MarkupScanner::judge(char32_t character) {
  const auto verdict = [](bool is_markup) { return is_markup ? Verdict::markup : Verdict::text; };
  const auto open_if = [this](bool fits) {
    return fits && held_.size() < kLongestMark ? Verdict::open : Verdict::text;
  };
  switch (kind_) {
    case Kind::front_matter: return judge_front_matter(character);
    case Kind::tag: return judge_tag(character);
    case Kind::entity:
      if (character == ';') return verdict(entity_character(to_utf8(held_.substr(1, held_.size() - 2))).has_value());
      return open_if(is_alphanumeric(character) || character == '#');
    case Kind::footnote:
      if (character == ']') return verdict(is_footnote(held_, shown_));
      return open_if(is_alphanumeric(character) || among(U"^ ,–-_", character));
    case Kind::colour:  // "ESC [ 1 ; 31 m"
      if (held_.size() == 2) return open_if(character == '[');
      return among(U"0123456789;?", character) ? open_if(true) : verdict(is_ascii_letter(character));
    default: break;
  }
  // A link's address has no space, but a title in quotes may follow it.
  if (character == '\n' || (quote_ == 0 && held_.end()[-2] == ' ' && character != '"')) return Verdict::text;
  if (character == '"') quote_ = quote_ == 0 ? character : 0;
  if (quote_ == 0) depth_ += character == '(' ? 1 : character == ')' ? -1 : 0;
  return depth_ == 0 ? Verdict::markup : Verdict::open;
}

// It lies between two lines of --- or of +++, and starts with a key.
MarkupScanner::Verdict MarkupScanner::judge_front_matter(char32_t character) {
  static const Pattern kKey(R"(^(?:#|["']?[\w.-]+["']?\s*(?::(?:\s|$)|=)|\[\w))");
  constexpr std::size_t kLongestFrontMatter = 1 << 14;
  if (held_.size() > kLongestFrontMatter) return Verdict::text;
  if (held_.size() <= 3) return character == held_[0] ? Verdict::open : Verdict::text;
  if (character != '\n') return line_start_ > 0 || is_space(character) ? Verdict::open : Verdict::text;
  const bool is_second_line = line_start_ > 0 && held_.find('\n') + 1 == line_start_;
  const std::string line(trim(to_utf8(held_.substr(line_start_))));
  if (std::exchange(line_start_, held_.size()) == 0) return Verdict::open;
  if (is_second_line) return kKey.occurs_in(line) ? Verdict::open : Verdict::text;
  return line == to_utf8(held_.substr(0, 3)) || line == "..." ? Verdict::markup : Verdict::open;
}

MarkupScanner::Verdict MarkupScanner::judge_tag(char32_t character) {
  if (held_ == U"<!--") return Verdict::markup;
  if (held_.size() == 2) return is_ascii_letter(character) || among(U"/!?", character) ? Verdict::open : Verdict::text;
  if (character == '<' || held_.ends_with(U"\n\n")) return Verdict::text;
  if (quote_ != 0) {
    if (character == quote_) quote_ = 0;
    return Verdict::open;
  }
  const bool is_declaration = among(U"!?", held_[1]) && is_ascii_letter(held_[2]);
  if (character == '>') return is_declaration || Tag::parse(to_utf8(held_)) ? Verdict::markup : Verdict::text;
  if (among(U"\"'", character) && (is_declaration || among(U"= ", held_.end()[-2]))) quote_ = character;
  // Punctuation before a space shows that this is a sentence, which should not wait.
  return is_space(character) && among(U".,;!?", held_.end()[-2]) ? Verdict::text : Verdict::open;
}

void MarkupScanner::accept(std::vector<Token>& tokens) {
  Token token{.source = std::exchange(held_, {})};
  if (kind_ == Kind::entity) {
    const char32_t character = entity_character(to_utf8(token.source.substr(1, token.source.size() - 2))).value();
    if (!is_hidden(character)) token.text = character;
  } else if (token.source == U"<!--") {
    awaited_end_ = "-->";
  } else if (kind_ == Kind::tag) {
    token.tag = Tag::parse(to_utf8(token.source));
    // Within a sentence, "<script>" is more likely spoken of than used.
    const bool hides = token.tag && !token.tag->closes && is_among(token.tag->name, "script style") &&
                       (is_line_blank_ || !shown_.ends_with(' ') || !token.tag->attributes.empty());
    if (hides) awaited_end_ = "</" + token.tag->name + '>';
  }
  // A link's address may follow a footnote's mark.
  if (kind_ != Kind::colour) shown_ = kind_ == Kind::footnote ? U"]" : U">";
  kind_ = Kind::none;
  tokens.push_back(std::move(token));
}

// Only front matter and links can be long and hold other markup. Front matter comes once, so it alone is scanned again.
void MarkupScanner::reject(std::vector<Token>& tokens) {
  const bool scans_again = std::exchange(kind_, Kind::none) == Kind::front_matter;
  for (bool is_first = true; const char32_t character : std::exchange(held_, {})) {
    if (scans_again && !std::exchange(is_first, false)) {
      add(character, tokens);
    } else {
      show(character, tokens);
    }
  }
}

void MarkupScanner::skip(char32_t character, std::vector<Token>& tokens) {
  tokens.push_back({.source = {character}});
  skipped_ += lower_case(to_utf8(character));
  skipped_.erase(0, skipped_.size() - std::min(skipped_.size(), awaited_end_.size()));
  if (skipped_ != awaited_end_) return;
  awaited_end_.clear();
  skipped_.clear();
}

void MarkupScanner::show(char32_t character, std::vector<Token>& tokens) {
  const bool marks_footnote = is_raised_digit(character) && !shown_.empty() && among(U".,;:!?\"”’", shown_.back());
  if (is_hidden(character) || marks_footnote) return tokens.push_back({.source = {character}});
  tokens.push_back({.source = {character}, .text = {character}});
  shown_ = shown_.substr(shown_.size() < kShownKept ? 0 : 1) + character;
  is_line_blank_ = character == '\n' || (is_line_blank_ && is_space(character));
}

// Code lies between two equal runs of backticks. If they are fewer than three, it ends with its line at the latest.
void MarkupScanner::track_code(char32_t character) {
  if (character == '`') {
    ++backticks_;
  } else if (const int run = std::exchange(backticks_, 0); run > 0) {
    code_backticks_ = code_backticks_ == 0 ? run : run == code_backticks_ ? 0 : code_backticks_;
  }
  if (character == '\n' && code_backticks_ < 3) code_backticks_ = 0;
}

}  // namespace myna::reading
