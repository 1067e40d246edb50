#include "text/schema/regex_parser.h"

#include <utf8proc.h>

#include <charconv>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "core/error.h"
#include "formats/excerpt.h"
#include "text/utf8.h"

namespace myna::schema {
namespace {

using enum Regex::Kind;
using gbnf::complement;
using Ranges = std::vector<gbnf::CharacterRange>;

Ranges only(char32_t letter) { return {{letter, letter}}; }

// `name` is a general category, such as Lu, or its first letter.
Ranges unicode_category(std::string_view name) {
  static const std::map<std::string, Ranges, std::less<>> categories = [] {
    std::map<std::string, Ranges, std::less<>> result;
    for (int low = 0, high = 0; low <= 0x10FFFF; low = ++high) {
      while (high < 0x10FFFF && utf8proc_category(high + 1) == utf8proc_category(low)) ++high;
      const std::string category = utf8proc_category_string(low);
      for (const std::string& key : {category, category.substr(0, 1)}) {
        result[key].push_back({static_cast<char32_t>(low), static_cast<char32_t>(high)});
      }
    }
    return result;
  }();
  const auto found = categories.find(name);
  require(found != categories.end(), "expected a general category such as L or Nd, found {}", excerpt(name));
  return found->second;
}

class Parser {
 public:
  explicit Parser(std::string_view pattern) : rest_(pattern) {}

  Regex parse() && {
    Regex regex = parse_choice(0);
    require(rest_.empty(), "a ) was never opened");
    return regex;
  }

 private:
  Regex parse_choice(int nesting) {
    constexpr int kMaxNesting = 50;
    require(nesting <= kMaxNesting, "groups nest past the limit of {} levels", kMaxNesting);
    Regex result{.kind = choice};
    do {
      Regex& items = result.children.emplace_back(Regex{.kind = sequence});
      while (!rest_.empty() && rest_[0] != '|' && rest_[0] != ')') {
        items.children.push_back(parse_repetition(parse_item(nesting)));
      }
    } while (take("|"));
    return result;
  }

  Regex parse_item(int nesting) {
    require(!take_bounds(), "a repetition mark has nothing to repeat");
    if (take("^") || take("\\A")) return {.kind = start};
    if (take("$") || take("\\Z") || take("\\z")) return {.kind = end};
    if (take("(")) return parse_group(nesting);
    if (take("[")) return {.kind = character, .ranges = parse_class()};
    if (take(".")) return {.kind = character, .ranges = complement({{'\n', '\n'}, {'\r', '\r'}, {0x2028, 0x2029}})};
    return {.kind = character, .ranges = take_characters()};
  }

  Regex parse_group(int nesting) {
    Regex group{.kind = sequence};
    require(!take("?<=") && !take("?<!"), "look-behind cannot be enforced");
    if (take("?=")) {
      group.kind = ahead;
    } else if (take("?!")) {
      group.kind = not_ahead;
    } else if (take("?<") || take("?P<")) {
      take_until('>');
    } else {
      require(take("?:") || !take("?"), "flags and special groups cannot be enforced");
    }
    group.children.push_back(parse_choice(nesting + 1));
    require(take(")"), "a ( is never closed");
    return group;
  }

  Regex parse_repetition(Regex item) {
    const std::optional<std::pair<int, int>> bounds = take_bounds();
    if (!bounds) return item;
    take("?");  // A lazy repetition matches the same texts.
    Regex repeated{.kind = repetition, .min = bounds->first, .max = bounds->second};
    repeated.children.push_back(std::move(item));
    return repeated;
  }

  std::optional<std::pair<int, int>> take_bounds() {
    if (take("*")) return {{0, gbnf::kUnbounded}};
    if (take("+")) return {{1, gbnf::kUnbounded}};
    if (take("?")) return {{0, 1}};
    const std::string_view before = rest_;
    if (!take("{")) return std::nullopt;
    const std::optional<int> min = take_count();
    const std::optional<int> max = take(",") ? take_count() : min;
    if ((!min && !max) || !take("}")) {
      rest_ = before;  // The brace is an ordinary character.
      return std::nullopt;
    }
    require(!max || min <= max, "a repetition's maximum is below its minimum");
    return {{min.value_or(0), max.value_or(gbnf::kUnbounded)}};
  }

  std::optional<int> take_count() {
    constexpr unsigned kMaxCount = 10'000;
    unsigned count = 0;
    const auto [after, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), count);
    if (error == std::errc::invalid_argument) return std::nullopt;
    require(error == std::errc() && count <= kMaxCount, "more than the limit of {} repetitions", kMaxCount);
    rest_.remove_prefix(after - rest_.data());
    return count;
  }

  Ranges parse_class() {
    const bool is_negated = take("^");
    const auto is_single = [](const Ranges& ranges) { return ranges.front().low == ranges.back().high; };
    Ranges ranges;
    while (!take("]")) {
      require(!rest_.starts_with("[:"), "POSIX classes cannot be enforced");
      Ranges item = take("\\b") ? only('\b') : take_characters();
      if (is_single(item) && !rest_.starts_with("-]") && take("-")) {
        const Ranges last = take_characters();
        require(is_single(last) && last[0].low >= item[0].low, "a range in a class is out of order");
        item[0].high = last[0].low;
      }
      ranges.insert(ranges.end(), item.begin(), item.end());
      if (ranges.size() > 4096) ranges = complement(complement(ranges));  // Merges them.
    }
    return is_negated ? complement(ranges) : complement(complement(ranges));
  }

  // One character, or an escape that stands for some.
  Ranges take_characters() {
    if (!take("\\")) return only(take_character());
    const char32_t letter = take_character();
    switch (letter) {
      case 'd':
      case 's':
      case 'w':
      case 'p': return named_class(letter);
      case 'D':
      case 'S':
      case 'W':
      case 'P': return complement(named_class(letter - 'A' + 'a'));
      case 't': return only('\t');
      case 'n': return only('\n');
      case 'v': return only('\v');
      case 'f': return only('\f');
      case 'r': return only('\r');
      case '0': return only(0);
      case 'x': return only(take_hexadecimal(2));
      case 'u': return only(take_unicode_escape());
      default: break;
    }
    require(letter > 0x7F || std::isalnum(static_cast<int>(letter)) == 0, "\\{} cannot be enforced", to_utf8(letter));
    return only(letter);
  }

  Ranges named_class(char32_t letter) {
    if (letter == 'd') return {{'0', '9'}};
    if (letter == 'w') return {{'0', '9'}, {'A', 'Z'}, {'_', '_'}, {'a', 'z'}};
    if (letter == 'p') return unicode_category(take("{") ? std::string(take_until('}')) : to_utf8(take_character()));
    return {{'\t', '\r'},     {' ', ' '},       {0xA0, 0xA0},     {0x1680, 0x1680}, {0x2000, 0x200A},
            {0x2028, 0x2029}, {0x202F, 0x202F}, {0x205F, 0x205F}, {0x3000, 0x3000}, {0xFEFF, 0xFEFF}};
  }

  char32_t take_unicode_escape() {
    const char32_t first = take_hexadecimal(4);
    if (first < 0xD800 || first > 0xDBFF || !take("\\u")) return first;
    const char32_t second = take_hexadecimal(4);
    require(second >= 0xDC00 && second <= 0xDFFF, "a surrogate lacks its other half");
    return 0x10000 + ((first - 0xD800) << 10) + (second - 0xDC00);
  }

  // That many digits, or any number in braces.
  char32_t take_hexadecimal(std::size_t length) {
    const bool is_braced = take("{");
    const std::string_view digits = is_braced ? take_until('}') : rest_.substr(0, length);
    if (!is_braced) rest_.remove_prefix(digits.size());
    std::uint32_t number = -1;
    const char* after = std::from_chars(digits.data(), digits.data() + digits.size(), number, 16).ptr;
    require(after == digits.data() + (is_braced ? digits.size() : length) && number <= 0x10FFFF,
            "expected a code point in hexadecimal, found {}", excerpt(digits));
    return number;
  }

  char32_t take_character() {
    require(!rest_.empty(), "it ends inside a class or an escape");
    const char32_t letter = code_points(rest_.substr(0, 4)).front();
    require(take(to_utf8(letter)), "it is not UTF-8");
    return letter;
  }

  std::string_view take_until(char close) {
    const std::string_view text = rest_.substr(0, rest_.find(close));
    require(text.size() < rest_.size(), "a {} is missing", close);
    rest_.remove_prefix(text.size() + 1);
    return text;
  }

  bool take(std::string_view text) {
    const bool found = rest_.starts_with(text);
    if (found) rest_.remove_prefix(text.size());
    return found;
  }

  std::string_view rest_;
};

}  // namespace

Regex parse_regex(std::string_view pattern) {
  constexpr std::size_t kMaxBytes = 10'000;
  require(pattern.size() <= kMaxBytes, "it has more than the limit of {} bytes", kMaxBytes);
  return Parser(pattern).parse();
}

}  // namespace myna::schema
