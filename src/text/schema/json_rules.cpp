#include "text/schema/json_rules.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <utility>

namespace myna::schema {
namespace {

using gbnf::CharacterRange;
using Ranges = std::vector<CharacterRange>;

// A maximum past GBNF's limit is met by stopping there.
std::string repeated(const std::string& item, int min, int max) {
  if (max == Count::kAny) return fmt::format("({}){{{},}}", item, min);
  return fmt::format("({}){{{},{}}}", item, min, std::min(max, gbnf::kMaxRepetitions));
}

std::string class_member(char32_t letter) {
  const auto number = static_cast<std::uint32_t>(letter);
  if (number < 0x80 && std::isalnum(static_cast<int>(number)) != 0) return {static_cast<char>(number)};
  return number <= 0xFF ? fmt::format("\\x{:02X}", number) : fmt::format("\\U{:08X}", number);
}

// The usual JSON spelling of a character that needs an escape.
std::string escaped(char32_t letter) {
  const std::size_t index = std::string_view("\"\\\b\f\n\r\t").find(static_cast<char>(letter));
  if (index == std::string_view::npos) return fmt::format("\\u{:04x}", static_cast<std::uint32_t>(letter));
  return {'\\', "\"\\bfnrt"[index]};
}

}  // namespace

Rule JsonRules::either(std::string_view name, std::span<const Rule> options) {
  std::vector<std::string_view> possible;
  for (const Rule& option : options) {
    if (option) possible.push_back(*option);
  }
  if (possible.empty()) return std::nullopt;
  return builder_.add_rule(name, fmt::to_string(fmt::join(possible, " | ")));
}

// Bounded, or a model that is unsure could write white space for ever.
std::string JsonRules::space() { return builder_.add_rule("space", R"((" " | "\n" [ \t]{0,40})?)"); }

std::string JsonRules::any_number(bool with_fractions) {
  std::string integer = builder_.add_rule("integer", R"("-"? ("0" | [1-9] [0-9]{0,17}))");
  if (!with_fractions) return integer;
  return builder_.add_rule("number", integer + R"( ("." [0-9]{1,20})? ([eE] [-+]? [0-9]{1,2})?)");
}

Rule JsonRules::string(const Language* texts, Count length) {
  if (length.min > length.max) return std::nullopt;
  if (texts == nullptr) {
    const std::string hex = "[0-9a-fA-F]";
    const std::string character = builder_.add_rule(
        "character", fmt::format(R"([^"\\\x00-\x1F] | "\\" (["\\/bfnrt] | "u" ([0-9a-cA-CeEfF] {0} | [dD] [0-7] | )"
                                 R"([dD] [89abAB] {0}{{2}} "\\u" [dD] [c-fC-F]) {0}{{2}}))",
                                 hex));
    return builder_.add_rule("string", fmt::format(R"("\"" {} "\"")", repeated(character, length.min, length.max)));
  }
  const auto max = length.max == Count::kAny ? std::nullopt : std::optional(length.max);
  const Rule rest = spell(within_lengths(*texts, length.min, max, budget_), "s", "\"");
  return rest ? Rule(R"("\"" )" + *rest) : std::nullopt;
}

// One character of a string or a number.
std::string JsonRules::characters(std::span<const CharacterRange> ranges) {
  Ranges not_plain = gbnf::complement({ranges.begin(), ranges.end()});
  not_plain.insert(not_plain.end(), {{0, 0x1F}, {'"', '"'}, {'\\', '\\'}});
  std::string plain;
  for (const auto [low, high] : gbnf::complement(not_plain)) {
    plain += high > low ? fmt::format("{}-{}", class_member(low), class_member(high)) : class_member(low);
  }
  std::vector<Rule> options{plain.empty() ? Rule() : fmt::format("[{}]", plain)};
  for (const auto [low, high] : ranges) {
    for (char32_t letter = low; letter <= std::min<char32_t>(high, '\\'); ++letter) {
      if (letter < ' ' || letter == '"' || letter == '\\') options.emplace_back(GbnfBuilder::literal(escaped(letter)));
    }
  }
  return options.size() == 1 && plain.size() <= 3 ? options[0].value() : either("c", options).value();
}

// A rule for each state, which ends by calling the next. Later states come first, so that equal ones can share.
Rule JsonRules::spell(const Language& texts, std::string_view name, std::string_view ending) {
  if (texts.empty()) return std::nullopt;
  budget_.spend(texts.states.size() * texts.cuts.size());
  std::vector<std::string> names(texts.states.size());
  std::map<Ranges, std::string> classes;
  for (std::size_t state = names.size(); state-- > 0;) {
    std::vector<std::string> options;
    if (texts.states[state].accepts) options.push_back(GbnfBuilder::literal(ending));
    for (const auto& [next, ranges] : edges_from(texts, state)) {
      if (names[next].empty()) names[next] = builder_.declare_rule(name);
      const auto [known, is_new] = classes.try_emplace(ranges);
      if (is_new) known->second = characters(ranges);
      options.push_back(known->second + " " + names[next]);
    }
    const std::string body = fmt::to_string(fmt::join(options, " | "));
    if (names[state].empty()) {
      names[state] = builder_.add_rule(name, body);
    } else {
      builder_.define_rule(names[state], body);
    }
  }
  return names[0];
}

std::string JsonRules::enclose(std::string_view brackets, const Rule& contents, bool may_be_empty) {
  const std::string inside = contents ? fmt::format("({} {}){}", *contents, space(), may_be_empty ? "?" : "") : "";
  return fmt::format(R"("{}" {} {} "{}")", brackets[0], space(), inside, brackets[1]);
}

// What follows the listed members, of which `written` are there.
Rule JsonRules::extras(const Rule& extra, int written, Count count) {
  const int room = count.max == Count::kAny ? count.max : count.max - written;
  const int needed = std::max(count.min - written, 0);
  if (!extra || room == 0) return written > 0 && needed == 0 ? Rule(GbnfBuilder::literal("")) : std::nullopt;
  if (needed > 1) return std::nullopt;
  if (written > 0) return repeated(comma() + " " + *extra, needed, room);
  return *extra + " " + repeated(comma() + " " + *extra, 0, room == Count::kAny ? room : room - 1);
}

Rule JsonRules::selection(std::string_view brackets, std::span<const Member> members, const Rule& extra, Count count) {
  if (count.min > count.max) return std::nullopt;
  const int size = static_cast<int>(members.size());
  if (!extra && count.max >= size) count.max = Count::kAny;
  // Counts above this are all alike.
  const int top = std::min(size, count.max == Count::kAny ? std::max(count.min, 1) : count.max);
  budget_.spend(std::size_t{8} * size * top);

  // rest[n] is what may follow once n members are written. With none written, it is never empty.
  std::vector<Rule> rest(top + 1);
  for (int written = 0; written <= top; ++written) rest[written] = extras(extra, written, count);
  for (int index = size - 1; index >= 0; --index) {
    for (int written = 0; written <= std::min(index, top); ++written) {
      const Rule& after = rest[std::min(written + 1, top)];
      Rule present;
      if (after && written < count.max) {
        present = fmt::format("{} {} {}", written > 0 ? comma() : "", members[index].expression, *after);
      }
      rest[written] = either("members", std::array{present, members[index].is_required ? Rule() : rest[written]});
    }
  }
  const bool may_be_empty = count.min == 0 && std::ranges::none_of(members, &Member::is_required);
  return rest[0] || may_be_empty ? Rule(enclose(brackets, rest[0], may_be_empty)) : std::nullopt;
}

Rule JsonRules::array(std::span<const Rule> leading, const Rule& others, Count count) {
  std::vector<Rule> items(leading.begin(), leading.end());
  items.push_back(others);
  const auto impossible = std::ranges::find_if(items, [](const Rule& item) { return !item; });
  if (impossible != items.end()) count.max = std::min(count.max, static_cast<int>(impossible - items.begin()));
  if (count.min > count.max) return std::nullopt;
  if (count.max == 0) return enclose("[]", std::nullopt, true);

  const int listed = std::min(static_cast<int>(items.size()), count.max);
  std::string rest;
  if (count.max > listed) {
    const int room = count.max == Count::kAny ? count.max : count.max - listed;
    rest = repeated(comma() + " " + *others, std::max(count.min - listed, 0), room);
  }
  for (int index = listed - 1; index > 0; --index) {
    rest = builder_.add_rule("items",
                             fmt::format("({} {} {}){}", comma(), *items[index], rest, index < count.min ? "" : "?"));
  }
  return enclose("[]", *items[0] + " " + rest, count.min == 0);
}

}  // namespace myna::schema
