#include "text/options/rules.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <type_traits>

#include "core/ascii.h"
#include "text/lists.h"
#include "text/utf8.h"

namespace myna::rule {
namespace {

template <class Number>
std::optional<Number> read_number(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

}  // namespace

template <class Number>
OptionSyntax Range<Number>::syntax() const {
  constexpr bool kIsWhole = std::is_integral_v<Number>;
  std::string bounds = fmt::format(" from {} to {}", min, max);
  if (max >= std::numeric_limits<Number>::max()) bounds = std::isinf(min) ? "" : fmt::format(" of {} or more", min);
  return {kIsWhole ? OptionType::integer : OptionType::number, kIsWhole ? "N" : "X",
          fmt::format("{}a {}number{}", or_zero ? "0 or " : "", kIsWhole ? "whole " : "", bounds)};
}

template <class Number>
std::optional<Number> Range<Number>::parse(std::string_view text) const {
  // Some clients write every number with a decimal point.
  if (std::is_integral_v<Number> && text.ends_with(".0")) text.remove_suffix(2);
  const std::optional<Number> number = read_number<Number>(text);
  return number && allows(*number) ? number : std::nullopt;
}

template struct Range<int>;
template struct Range<std::uint64_t>;
template struct Range<double>;

OptionSyntax Seconds::syntax() const {
  const bool is_short = max < Seconds().max;
  return {OptionType::number, "TIME",
          is_short ? fmt::format("a time from {} to {} seconds", min, max)
                   : fmt::format("a time{} such as 90.5, 1:30 or 1:02:03", min > 0 ? " above zero," : "")};
}

std::optional<double> Seconds::parse(std::string_view text) const {
  std::vector<std::string> parts = split(text, ':');
  if (parts.empty() || parts.size() > 3) return std::nullopt;
  // Without a colon, 1,500 might as well mean fifteen hundred.
  if (parts.size() > 1) std::ranges::replace(parts.back(), ',', '.');
  double seconds = 0;
  for (const std::string& part : parts) {
    const std::optional<double> number = Range{0.0, kInfinity}.parse(part);
    if (!number) return std::nullopt;
    seconds = seconds * 60 + *number;
  }
  return allows(seconds) ? std::optional(seconds) : std::nullopt;
}

std::optional<bool> Switch::parse(std::string_view text) {
  const std::string word = lower_case(text);
  if (word == "true" || word == "on" || word == "1") return true;
  if (word == "false" || word == "off" || word == "0") return false;
  return std::nullopt;
}

OptionSyntax Text::syntax() const {
  return {type, type == OptionType::text ? "TEXT" : "FILE", fmt::format("a text of at most {} bytes", max_bytes)};
}

std::optional<std::string> Text::parse(std::string_view text) const {
  if (text.size() > max_bytes) return std::nullopt;
  return type == OptionType::document ? without_bom_or_crlf(text) : std::string(text);
}

std::optional<std::string> Name::parse(std::string_view text) {
  return text.empty() ? std::nullopt : std::optional<std::string>(text);
}

OptionSyntax choice_syntax(std::span<const std::string_view> names) {
  return {OptionType::text, fmt::to_string(fmt::join(names, "|")), alternatives(names)};
}

}  // namespace myna::rule
