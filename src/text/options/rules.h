#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/ascii.h"
#include "text/options/option.h"

// A rule says which texts an option accepts. Its `parse` gives the value, or nothing if the text breaks the rule.
namespace myna::rule {

inline constexpr int kUnlimited = std::numeric_limits<int>::max();
inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

// A number from `min` to `max`. Number is int, std::uint64_t or double.
template <class Number>
struct Range {
  OptionSyntax syntax() const;
  std::optional<Number> parse(std::string_view text) const;
  bool allows(Number value) const { return (value >= min && value <= max) || (or_zero && value == 0); }

  Number min, max;
  bool or_zero = false;  // Zero is allowed too, and turns the feature off.
};
template <class Number, class... Rest>
Range(Number, Rest...) -> Range<Number>;

inline constexpr Range kAnyNumber{-kInfinity, kInfinity};
inline constexpr Range kProbability{0.0, 1.0};
inline constexpr Range kSeed{std::uint64_t{0}, std::numeric_limits<std::uint64_t>::max()};

// Seconds, written as 90.5, 1:30.5, 0:01:30.5 or, as subtitles have it, 00:01:30,500.
struct Seconds {
  OptionSyntax syntax() const;
  std::optional<double> parse(std::string_view text) const;
  bool allows(double value) const { return value >= min && value <= max; }

  double min = 0;
  double max = 1e8;  // Three years.
};

// True is "true", "on" or "1", and false is "false", "off" or "0".
struct Switch {
  static OptionSyntax syntax() { return {OptionType::truth, "on|off", "on or off"}; }
  static std::optional<bool> parse(std::string_view text);
};

struct Text {
  OptionSyntax syntax() const;
  std::optional<std::string> parse(std::string_view text) const;

  std::size_t max_bytes = 1 << 20;
  OptionType type = OptionType::text;
};

// An empty name, as an unset shell variable gives, must not pass for the default.
struct Name {
  OptionSyntax syntax() const { return {type, placeholder, "a name"}; }
  static std::optional<std::string> parse(std::string_view text);

  const char* placeholder = "NAME";
  OptionType type = OptionType::text;
};

inline constexpr Name kModelName{"MODEL", OptionType::path};

// One of `names`, which spell the first enumerators of Enum in order.
template <class Enum>
struct Choice {
  OptionSyntax syntax() const;
  std::optional<Enum> parse(std::string_view text) const;
  std::string show(Enum value) const;

  std::span<const std::string_view> names;
};

// A syntax of the option's own. `parse` may also throw an Error that says more.
template <class Value>
struct Custom {
  OptionSyntax syntax() const { return {type, placeholder, expected}; }

  OptionType type;
  const char* placeholder;
  const char* expected;
  std::optional<Value> (*parse)(std::string_view text);
};

// A list, each item of which follows the rule `item`. A member that is a string gets its items with commas between.
template <class Rule>
struct Each {
  OptionSyntax syntax() const {
    OptionSyntax list = item.syntax();
    list.is_list = true;
    return list;
  }

  Rule item;
  std::size_t max_items = 1024;
  bool splits_at_commas = false;
  std::string_view none = {};  // A word, such as "auto", that adds no item either.
};
template <class Rule, class... Rest>
Each(Rule, Rest...) -> Each<Rule>;

OptionSyntax choice_syntax(std::span<const std::string_view> names);

template <class Enum>
OptionSyntax Choice<Enum>::syntax() const {
  return choice_syntax(names);
}

template <class Enum>
std::optional<Enum> Choice<Enum>::parse(std::string_view text) const {
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (names[i] == lower_case(text)) return static_cast<Enum>(i);
  }
  return std::nullopt;
}

template <class Enum>
std::string Choice<Enum>::show(Enum value) const {
  return std::string(names[static_cast<std::size_t>(value)]);
}

}  // namespace myna::rule
