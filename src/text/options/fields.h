#pragma once

#include <fmt/format.h>

#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "core/ascii.h"
#include "text/lists.h"
#include "text/options/rules.h"
#include "text/utf8.h"

// Each options struct has a table beside it, which is a tuple of fields:
//
//   inline constexpr std::tuple kSearchFields{
//       field("beam_size", &SearchOptions::beam_size, rule::Range{1, 16}, "Hypotheses to keep; 1 is greedy")};
//
// A row makes its member a flag, a field of the server's, a setting in C and a keyword in Python. The member's
// initializer is the default.
namespace myna {

template <class Struct, class Member, class Rule>
struct TableField {
  const char* name;
  Member Struct::* member;
  Rule rule;
  const char* help;
};

template <class Struct, class Member, class Rule>
constexpr TableField<Struct, Member, Rule> field(const char* name, Member Struct::* member, Rule rule,
                                                 const char* help) {
  return {name, member, rule, help};
}

template <class Rule>
auto parse_value(const Rule& rule, std::string_view text) {
  auto value = rule.parse(text);
  if (!value) refuse_value(rule.syntax().expected, text);
  return *std::move(value);
}

namespace fields_detail {

// A limit that is as large as its type allows is no limit, and shows as not set.
template <class Rule, class Value>
std::string show(const Rule& rule, const Value& value) {
  if constexpr (std::is_same_v<Value, bool>) {
    return value ? "true" : "false";
  } else if constexpr (std::is_arithmetic_v<Value>) {
    return value >= std::numeric_limits<Value>::max() ? "" : fmt::format("{}", value);
  } else if constexpr (std::is_enum_v<Value>) {
    return rule.show(value);
  } else if constexpr (std::is_same_v<Value, std::string>) {
    return value;
  } else {
    return "";
  }
}

template <class Rule, class Value>
std::string show(const Rule& rule, const std::optional<Value>& value) {
  return value ? show(rule, *value) : "";
}

template <class Rule, class Member>
auto setter(const Rule& rule, Member& member) {
  return [rule, &member](std::string_view text) { member = parse_value(rule, text); };
}

template <class Rule, class List>
auto setter(const myna::rule::Each<Rule>& rule, List& list) {
  return [rule, &list, count = std::size_t{0}](std::string_view text) mutable {
    if (count == 0) list.clear();
    for (const std::string& part : rule.splits_at_commas ? split(text, ',') : std::vector{std::string(text)}) {
      const std::string_view item = rule.splits_at_commas ? trim(part) : part;
      if (item.empty() ? rule.item.syntax().type != OptionType::path : lower_case(item) == rule.none) continue;
      if (++count > rule.max_items) throw OptionError(fmt::format("expected at most {} items", rule.max_items));
      if constexpr (std::is_same_v<List, std::string>) {
        list = parse_value(rule.item, list.empty() ? std::string(item) : fmt::format("{}, {}", list, item));
      } else {
        list.push_back(parse_value(rule.item, item));
      }
    }
  };
}

template <class Rule, class Value>
void require_allowed(const char* name, const Rule& rule, const Value& value) {
  if constexpr (std::is_arithmetic_v<Value> && requires { rule.allows(value); }) {
    if (rule.allows(value)) return;
    throw OptionError(fmt::format("{}: expected {}, found {}", name, rule.syntax().expected, value));
  }
}

template <class Rule, class Value>
void require_allowed(const char* name, const Rule& rule, const std::optional<Value>& value) {
  if (value) require_allowed(name, rule, *value);
}

}  // namespace fields_detail

// The options that set the members of `object`.
template <class Struct, class... Fields>
Options bind_options(Struct& object, const std::tuple<Fields...>& table) {
  std::vector<Option> options;
  const auto add = [&](const auto& row) {
    auto& member = object.*row.member;
    options.push_back({row.name, row.help, row.rule.syntax(), fields_detail::show(row.rule, member),
                       fields_detail::setter(row.rule, member)});
  };
  std::apply([&](const auto&... rows) { (add(rows), ...); }, table);
  return Options(std::move(options));
}

// Options for a struct whose defaults are not known yet, as a model's sampling is not until it has loaded. They check
// each value at once and append it to `settings`, which the caller applies later.
template <class Struct, class... Fields>
Options record_options(std::vector<OptionSetting>& settings, const std::tuple<Fields...>& table) {
  const auto scratch = std::make_shared<Struct>();
  std::vector<Option> options;
  for (Option option : bind_options(*scratch, table).without_defaults()) {
    option.set = [&settings, scratch, name = option.name, check = option.set](std::string_view text) {
      check(text);
      settings.push_back({name, std::string(text)});
    };
    options.push_back(std::move(option));
  }
  return Options(std::move(options));
}

// Holds the numbers of a struct that code has filled, rather than a front, to the same ranges.
template <class Struct, class... Fields>
void require_in_range(const Struct& object, const std::tuple<Fields...>& table) {
  std::apply(
      [&](const auto&... rows) { (fields_detail::require_allowed(rows.name, rows.rule, object.*rows.member), ...); },
      table);
}

}  // namespace myna
