#include "text/schema/notation.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>
#include <utility>

namespace myna::schema {
namespace {

using gbnf::CharacterRange;
using Ranges = std::vector<CharacterRange>;

std::string class_member(char32_t letter) {
  const auto number = static_cast<std::uint32_t>(letter);
  if (number < 0x80 && std::isalnum(static_cast<int>(number)) != 0) return {static_cast<char>(number)};
  return number <= 0xFF ? fmt::format("\\x{:02X}", number) : fmt::format("\\U{:08X}", number);
}

// The usual spelling of a character that needs an escape.
std::string escaped(char32_t letter) {
  const std::size_t index = std::string_view("'\"\\\b\f\n\r\t").find(static_cast<char>(letter));
  if (index == std::string_view::npos) return fmt::format("\\u{:04x}", static_cast<std::uint32_t>(letter));
  return {'\\', "'\"\\bfnrt"[index]};
}

}  // namespace

Rule Notation::either(std::string_view name, std::span<const Rule> options) {
  std::vector<std::string_view> possible;
  for (const Rule& option : options) {
    if (option) possible.push_back(*option);
  }
  if (possible.empty()) return std::nullopt;
  return builder_.add_rule(name, fmt::to_string(fmt::join(possible, " | ")));
}

// A maximum past GBNF's limit is met by stopping there.
std::string Notation::repeated(const std::string& item, int min, int max) {
  return builder_.add_repetition(item, min,
                                 max == Count::kAny ? gbnf::kUnbounded : std::min(max, gbnf::kMaxRepetitions));
}

Notation::Punctuation Notation::punctuation(Type container) {
  // Bounded, or a model that is unsure could write white space for ever.
  const std::string space = builder_.add_rule("space", R"((" " | "\n" [ \t]{0,40})?)");
  const bool is_array = container == kArray;
  return {is_array ? R"("[")" : R"("{")", R"("," )" + space, is_array ? R"("]")" : R"("}")", space};
}

std::string Notation::key(const std::string& text) { return scalar(text); }

std::string Notation::scalar(const Json& value) { return GbnfBuilder::literal(value.dump()); }

Rule Notation::literal(const Json& value) {
  if (!value.is_structured()) return scalar(value);
  const Type container = type_of(value);
  const std::string separator = punctuation(container).separator;
  Rule contents;
  for (auto part = value.begin(); part != value.end(); ++part) {
    const Values exactly = [&](Notation& notation, unsigned types) {
      return type_of(*part) & types ? notation.literal(*part) : Rule();
    };
    const Rule rule = container == kArray ? item(exactly) : member(key(part.key()), exactly);
    if (!rule) return std::nullopt;
    if (contents) {
      *contents += fmt::format(" {} {}", separator, *rule);
    } else {
      contents = rule;
    }
  }
  return builder_.add_rule("constant", enclose(container, contents, false));
}

Rule Notation::member(const std::string& key, const Values& values) {
  const Rule value = values(*this, kAnyType);
  return value ? Rule(key + R"( ":" " "? )" + *value) : std::nullopt;
}

std::string Notation::any_number(bool with_fractions) {
  std::string integer = builder_.add_rule("integer", R"("-"? ("0" | [1-9] [0-9]{0,17}))");
  if (!with_fractions) return integer;
  return builder_.add_rule("number", integer + R"( ("." [0-9]{1,20})? ([eE] [-+]? [0-9]{1,2})?)");
}

Rule Notation::string(const Language* texts, Count length) {
  if (length.min > length.max) return std::nullopt;
  if (texts == nullptr) {
    const std::string hex = "[0-9a-fA-F]";
    const std::string character = builder_.add_rule(
        "character", fmt::format(R"([^"\\\x00-\x1F] | "\\" (["\\/bfnrt] | "u" ([0-9a-cA-CeEfF] {0} | [dD] [0-7] | )"
                                 R"([dD] [89abAB] {0}{{2}} "\\u" [dD] [c-fC-F]) {0}{{2}}))",
                                 hex));
    return builder_.add_rule("string", fmt::format(R"("\"" {} "\"")", repeated(character, length.min, length.max)));
  }
  return spell(with_length(*texts, length), "s", '"');
}

Language Notation::with_length(const Language& texts, Count length) {
  return within_lengths(texts, length.min, length.max == Count::kAny ? std::nullopt : std::optional(length.max),
                        budget_);
}

// One character of a string or a number.
std::string Notation::characters(std::span<const CharacterRange> ranges, char quote) {
  const auto mark = static_cast<char32_t>(quote);
  Ranges not_plain = gbnf::complement({ranges.begin(), ranges.end()});
  if (quote != kUnquoted) not_plain.insert(not_plain.end(), {{0, 0x1F}, {mark, mark}, {'\\', '\\'}});
  std::string plain;
  for (const auto [low, high] : gbnf::complement(not_plain)) {
    plain += high > low ? fmt::format("{}-{}", class_member(low), class_member(high)) : class_member(low);
  }
  std::vector<Rule> options{plain.empty() ? Rule() : fmt::format("[{}]", plain)};
  for (const auto [low, high] : ranges) {
    for (char32_t letter = low; quote != kUnquoted && letter <= std::min<char32_t>(high, '\\'); ++letter) {
      if (letter < ' ' || letter == mark || letter == '\\') options.emplace_back(GbnfBuilder::literal(escaped(letter)));
    }
  }
  return options.size() == 1 && plain.size() <= 3 ? options[0].value() : either("c", options).value();
}

// A rule for each state, which ends by calling the next. Later states come first, so that equal ones can share.
Rule Notation::spell(const Language& texts, std::string_view name, char quote) {
  if (texts.empty()) return std::nullopt;
  budget_.spend(texts.states.size() * texts.cuts.size());
  const std::string mark = GbnfBuilder::literal(std::string(quote == kUnquoted ? 0 : 1, quote));
  std::vector<std::string> names(texts.states.size());
  std::map<Ranges, std::string> classes;
  for (std::size_t state = names.size(); state-- > 0;) {
    std::vector<std::string> options;
    if (texts.states[state].accepts) options.push_back(mark);
    for (const auto& [next, ranges] : edges_from(texts, state)) {
      if (names[next].empty()) names[next] = builder_.declare_rule(name);
      const auto [known, is_new] = classes.try_emplace(ranges);
      if (is_new) known->second = characters(ranges, quote);
      options.push_back(known->second + " " + names[next]);
    }
    const std::string body = fmt::to_string(fmt::join(options, " | "));
    if (names[state].empty()) {
      names[state] = builder_.add_rule(name, body);
    } else {
      builder_.define_rule(names[state], body);
    }
  }
  return quote == kUnquoted ? names[0] : mark + " " + names[0];
}

std::string Notation::enclose(Type container, const Rule& contents, bool may_be_empty) {
  const Punctuation marks = punctuation(container);
  const std::string inside = contents ? fmt::format("({} {}){}", *contents, marks.margin, may_be_empty ? "?" : "") : "";
  return fmt::format("{} {} {} {}", marks.open, marks.margin, inside, marks.close);
}

// What follows the listed members, of which `written` are there.
Rule Notation::extras(const std::string& separator, const Rule& extra, int written, Count count) {
  const int room = count.max == Count::kAny ? count.max : count.max - written;
  const int needed = std::max(count.min - written, 0);
  if (!extra || room == 0) return written > 0 && needed == 0 ? Rule(GbnfBuilder::literal("")) : std::nullopt;
  if (needed > 1) return std::nullopt;
  if (written > 0) return repeated(separator + " " + *extra, needed, room);
  return *extra + " " + repeated(separator + " " + *extra, 0, room == Count::kAny ? room : room - 1);
}

Rule Notation::selection(Type container, std::span<const Member> members, const Rule& extra, Count count) {
  if (count.min > count.max) return std::nullopt;
  const int size = static_cast<int>(members.size());
  if (!extra && count.max >= size) count.max = Count::kAny;
  // Counts above this are all alike.
  const int top = std::min(size, count.max == Count::kAny ? std::max(count.min, 1) : count.max);
  budget_.spend(std::size_t{8} * size * top);

  const std::string separator = punctuation(container).separator;
  // rest[n] is what may follow once n members are written. With none written, it is never empty.
  std::vector<Rule> rest(top + 1);
  for (int written = 0; written <= top; ++written) rest[written] = extras(separator, extra, written, count);
  for (int index = size - 1; index >= 0; --index) {
    for (int written = 0; written <= std::min(index, top); ++written) {
      const Rule& after = rest[std::min(written + 1, top)];
      Rule present;
      if (after && written < count.max) {
        present = fmt::format("{} {} {}", written > 0 ? separator : "", members[index].expression, *after);
      }
      rest[written] = either("members", std::array{present, members[index].is_required ? Rule() : rest[written]});
    }
  }
  const bool may_be_empty = count.min == 0 && std::ranges::none_of(members, &Member::is_required);
  return rest[0] || may_be_empty ? Rule(enclose(container, rest[0], may_be_empty)) : std::nullopt;
}

Rule Notation::array(std::span<const Rule> leading, const Rule& others, Count count) {
  std::vector<Rule> items(leading.begin(), leading.end());
  items.push_back(others);
  const auto impossible = std::ranges::find_if(items, [](const Rule& item) { return !item; });
  if (impossible != items.end()) count.max = std::min(count.max, static_cast<int>(impossible - items.begin()));
  if (count.min > count.max) return std::nullopt;
  if (count.max == 0) return enclose(kArray, std::nullopt, true);

  const std::string separator = punctuation(kArray).separator;
  const int listed = std::min(static_cast<int>(items.size()), count.max);
  std::string rest;
  if (count.max > listed) {
    const int room = count.max == Count::kAny ? count.max : count.max - listed;
    rest = repeated(separator + " " + *others, std::max(count.min - listed, 0), room);
  }
  for (int index = listed - 1; index > 0; --index) {
    rest = builder_.add_rule("items",
                             fmt::format("({} {} {}){}", separator, *items[index], rest, index < count.min ? "" : "?"));
  }
  return enclose(kArray, *items[0] + " " + rest, count.min == 0);
}

}  // namespace myna::schema
