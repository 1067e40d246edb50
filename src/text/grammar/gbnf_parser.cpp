#include "text/grammar/gbnf_parser.h"

#include <algorithm>
#include <charconv>
#include <iterator>
#include <map>
#include <optional>
#include <utility>

#include "core/error.h"
#include "formats/excerpt.h"
#include "text/utf8.h"

namespace myna::gbnf {
namespace {

using enum Expression::Kind;
using Ranges = std::vector<CharacterRange>;

constexpr std::size_t kMaxSourceBytes = 1 << 20;
constexpr int kMaxNesting = 100;
constexpr int kMaxMarks = 4;
constexpr char32_t kLastCodePoint = 0x10FFFF;

bool is_name_character(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') || (letter >= '0' && letter <= '9') ||
         letter == '-' || letter == '_';
}

// Recursive descent. A method that reads an item also skips the space after it.
class Parser {
 public:
  Parser(std::string_view source, std::span<const std::string> vocabulary) : source_(source), vocabulary_(vocabulary) {}

  std::vector<Definition> parse_grammar() && {
    take("\uFEFF");
    skip_space();
    while (!at_end()) parse_definition();
    for (const Definition& rule : rules_) {
      if (rule.body.children.empty()) fail_at(source_, rule.offset, "rule " + excerpt(rule.name) + " is not defined");
    }
    return std::move(rules_);
  }

 private:
  void parse_definition() {
    const std::size_t start = at_;
    if (!is_name_character(peek())) fail_expecting("a rule's name");
    const int rule = rule_number(take_name(), start);
    if (!take("::=")) fail_expecting("::=");
    Expression body = parse_choice(0);
    rules_[rule].offset = start;
    rules_[rule].body = std::move(body);
  }

  Expression parse_choice(int nesting) {
    Expression result{.kind = choice};
    do {
      skip_space();
      result.children.push_back(parse_sequence(nesting));
    } while (take("|"));
    return result;
  }

  Expression parse_sequence(int nesting) {
    Expression result{.kind = sequence};
    while (!at_end() && peek() != '|' && peek() != ')' && !at_definition()) {
      Expression item = parse_repetitions(parse_item(nesting));
      // A literal's characters join the sequence, where the compiler can see what alternatives share.
      if (item.kind == sequence) {
        std::ranges::move(item.children, std::back_inserter(result.children));
      } else {
        result.children.push_back(std::move(item));
      }
    }
    return result;
  }

  Expression parse_item(int nesting) {
    const std::size_t start = at_;
    Expression item{};
    if (take("\"")) {
      item = parse_literal(start);
    } else if (take("[")) {
      item = parse_class(start);
    } else if (take(".")) {
      item = {.kind = character, .ranges = complement({})};
    } else if (rest().starts_with('<') || rest().starts_with("!<")) {
      item = parse_token(start);
    } else if (take("(")) {
      if (nesting == kMaxNesting)
        fail_at(source_, start, fmt::format("groups nest past the limit of {} levels", kMaxNesting));
      item = parse_choice(nesting + 1);
      if (!take(")")) fail_at(source_, start, "this ( is never closed");
    } else if (is_name_character(peek())) {
      item = {.kind = reference, .rule = rule_number(take_name(), start)};
    } else {
      fail_expecting("a string, a character class, a group or a rule's name");
    }
    skip_space();
    return item;
  }

  // Marks that follow one another, as in x{2}?, each apply to all before them.
  Expression parse_repetitions(Expression item) {
    for (int marks = 1;; ++marks) {
      const std::size_t start = at_;
      const std::optional<std::pair<int, int>> bounds = take_bounds();
      if (!bounds) return item;
      if (marks > kMaxMarks)
        fail_at(source_, start, fmt::format("more than the limit of {} repetition marks in a row", kMaxMarks));
      Expression repeated{.kind = repetition, .min = bounds->first, .max = bounds->second};
      repeated.children.push_back(std::move(item));
      item = std::move(repeated);
      skip_space();
    }
  }

  std::optional<std::pair<int, int>> take_bounds() {
    const std::size_t start = at_;
    if (take("*")) return {{0, kUnbounded}};
    if (take("+")) return {{1, kUnbounded}};
    if (take("?")) return {{0, 1}};
    if (!take("{")) return std::nullopt;
    const std::optional<int> min = take_count();
    if (!min) fail_expecting("a number");
    const int max = take(",") ? take_count().value_or(kUnbounded) : *min;
    if (!take("}")) fail_expecting("}");
    if (max != kUnbounded && max < *min) fail_at(source_, start, "the repetition's maximum is below its minimum");
    return {{*min, max}};
  }

  std::optional<int> take_count() {
    skip_space();
    unsigned count = 0;
    const auto [end, error] = std::from_chars(source_.data() + at_, source_.data() + source_.size(), count);
    if (error == std::errc::invalid_argument) return std::nullopt;
    if (error != std::errc() || std::cmp_greater(count, kMaxRepetitions)) {
      fail_at(source_, at_, fmt::format("more than the limit of {} repetitions", kMaxRepetitions));
    }
    at_ = end - source_.data();
    skip_space();
    return count;
  }

  Expression parse_literal(std::size_t start) {
    Expression result{.kind = sequence};
    while (!take("\"")) {
      if (at_end()) fail_at(source_, start, "this string is never closed");
      const std::size_t offset = at_;
      const char32_t letter = take_character();
      if (letter >= kSurrogates.low && letter <= kSurrogates.high)
        fail_at(source_, offset, "a surrogate is no character");
      result.children.push_back({.kind = character, .ranges = {{letter, letter}}});
    }
    return result;
  }

  Expression parse_class(std::size_t start) {
    const bool is_negated = take("^");
    Ranges ranges;
    while (!take("]")) {
      if (at_end()) fail_at(source_, start, "this [ is never closed");
      const std::size_t offset = at_;
      const char32_t low = take_character();
      const char32_t high = !rest().starts_with("-]") && take("-") ? take_character() : low;
      if (high < low) fail_at(source_, offset, "the range ends before it begins");
      ranges.push_back({low, high});
    }
    ranges = is_negated ? complement(ranges) : complement(complement(ranges));
    if (ranges.empty()) fail_at(source_, start, "this class matches no character");
    return {.kind = character, .ranges = std::move(ranges)};
  }

  // <[1000]> by number, or <think> by text.
  Expression parse_token(std::size_t start) {
    if (vocabulary_.empty()) fail_at(source_, start, "only a language model's grammar can refer to tokens");
    const bool is_negated = take("!");
    const std::size_t close = rest().find('>');
    if (close == std::string_view::npos) fail_at(source_, start, "this < is never closed");
    const std::string_view text = rest().substr(0, close + 1);
    at_ += text.size();

    const auto [known, is_new] = tokens_.try_emplace(text, vocabulary_.size());
    std::size_t& id = known->second;
    if (text.starts_with("<[")) {
      const char* end = std::from_chars(text.data() + 2, text.data() + text.size(), id).ptr;
      if (text.substr(end - text.data()) != "]>") fail_at(source_, start, "expected a token's number in <[ ]>");
    } else if (is_new) {
      id = std::ranges::find(vocabulary_, text) - vocabulary_.begin();
    }
    if (id >= vocabulary_.size()) fail_at(source_, start, "the vocabulary has no token " + excerpt(text));
    return {.kind = token, .is_negated = is_negated, .token = static_cast<int>(id)};
  }

  char32_t take_character() {
    if (take("\\")) return take_escape();
    if (at_end()) fail_expecting("a character");
    const char32_t letter = code_points(rest().substr(0, 4)).front();
    if (!take(to_utf8(letter))) fail_expecting("UTF-8 text");
    return letter;
  }

  char32_t take_escape() {
    if (take("x")) return take_hexadecimal(2);
    if (take("u")) return take_hexadecimal(4);
    if (take("U")) return take_hexadecimal(8);
    if (take("t")) return '\t';
    if (take("r")) return '\r';
    if (take("n")) return '\n';
    if (std::string_view(R"(\"[]-)").find(peek()) == std::string_view::npos) {
      fail_expecting(R"(one of x u U t r n \ " [ ] - after a backslash)");
    }
    return static_cast<unsigned char>(source_[at_++]);
  }

  char32_t take_hexadecimal(int length) {
    const std::string_view digits = rest().substr(0, length);
    std::uint32_t number = 0;
    const char* end = std::from_chars(digits.data(), digits.data() + digits.size(), number, 16).ptr;
    if (end - digits.data() != length) fail_expecting(fmt::format("{} hexadecimal digits", length));
    if (number > kLastCodePoint) fail_expecting("a code point up to 0010FFFF");
    at_ += length;
    return number;
  }

  std::string_view take_name() {
    const std::size_t start = at_;
    while (is_name_character(peek())) ++at_;
    const std::string_view name = source_.substr(start, at_ - start);
    skip_space();
    return name;
  }

  int rule_number(std::string_view name, std::size_t offset) {
    const auto [entry, is_new] = numbers_.try_emplace(name, static_cast<int>(rules_.size()));
    if (is_new) rules_.push_back({name, offset, {.kind = choice}});
    return entry->second;
  }

  // A rule runs up to the next one's "name ::=".
  bool at_definition() {
    const std::size_t start = at_;
    const bool found = !take_name().empty() && take("::=");
    at_ = start;
    return found;
  }

  void skip_space() {
    while (true) {
      if (peek() == '#') at_ = std::min(source_.find_first_of("\r\n", at_), source_.size());
      if (std::string_view(" \t\r\n").find(peek()) == std::string_view::npos) return;
      ++at_;
    }
  }

  bool take(std::string_view text) {
    const bool found = rest().starts_with(text);
    if (found) at_ += text.size();
    return found;
  }

  std::string_view rest() const { return source_.substr(at_); }
  bool at_end() const { return at_ == source_.size(); }
  char peek() const { return at_end() ? '\0' : source_[at_]; }

  [[noreturn]] void fail_expecting(std::string_view expected) const {
    const std::string_view line = rest().substr(0, rest().find_first_of("\r\n", 1));
    fail_at(source_, at_, fmt::format("expected {}, found {}", expected, at_end() ? "the end" : excerpt(line)));
  }

  std::string_view source_;
  std::span<const std::string> vocabulary_;
  std::map<std::string_view, std::size_t> tokens_;
  std::size_t at_ = 0;
  std::vector<Definition> rules_;
  std::map<std::string_view, int> numbers_;
};

}  // namespace

Ranges complement(Ranges ranges) {
  ranges.push_back(kSurrogates);
  std::ranges::sort(ranges);
  Ranges gaps;
  char32_t next = 0;
  for (const auto [low, high] : ranges) {
    if (low > next) gaps.push_back({next, low - 1});
    next = std::max<char32_t>(next, high + 1);
  }
  if (next <= kLastCodePoint) gaps.push_back({next, kLastCodePoint});
  return gaps;
}

std::vector<Definition> parse(std::string_view source, std::span<const std::string> vocabulary) {
  require(source.size() <= kMaxSourceBytes, "the grammar has {} bytes, more than the limit of {}", source.size(),
          kMaxSourceBytes);
  return Parser(source, vocabulary).parse_grammar();
}

void fail_at(std::string_view source, std::size_t offset, const std::string& problem) {
  const std::string_view before = source.substr(0, offset);
  const std::string_view line = before.substr(before.rfind('\n') + 1);
  fail("grammar, line {}, column {}: {}", std::ranges::count(before, '\n') + 1, count_characters(line) + 1, problem);
}

}  // namespace myna::gbnf
