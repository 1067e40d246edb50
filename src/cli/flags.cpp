#include "cli/flags.h"

#include <algorithm>
#include <charconv>
#include <optional>
#include <ranges>

namespace myna::cli {
namespace {

template <class Number>
std::optional<Number> number_within(std::string_view text, Number min, Number max) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  const bool fits = error == std::errc() && end == text.data() + text.size() && number >= min && number <= max;
  return fits ? std::optional(number) : std::nullopt;
}

}  // namespace

void Flag::apply(std::string_view spelling, const std::string& text) const {
  try {
    set(text);
  } catch (const UsageError& error) {
    throw UsageError(fmt::format("{}: {}", spelling, error.what()));
  }
}

double parse_number(std::string_view text, double min, double max) {
  const std::optional<double> number = number_within(text, min, max);
  require_usage(number.has_value(), "expected a number from {} to {}, found \"{}\"", min, max, text);
  return *number;
}

int parse_integer(std::string_view text, int min, int max) {
  const std::optional<int> number = number_within(text, min, max);
  require_usage(number.has_value(), "expected a whole number from {} to {}, found \"{}\"", min, max, text);
  return *number;
}

double parse_time(std::string_view text) {
  constexpr double kMaxSeconds = 1e8;  // Three years.
  const std::vector<std::string> parts = split(text, ':');
  bool valid = !parts.empty() && parts.size() <= 3;
  double seconds = 0;
  for (const std::string& part : parts) {
    const std::optional<double> number = number_within<double>(part, 0, kMaxSeconds);
    valid = valid && number.has_value();
    seconds = seconds * 60 + number.value_or(0);
  }
  require_usage(valid && seconds <= kMaxSeconds, "expected a time such as 90.5, 1:30 or 1:02:03, found \"{}\"", text);
  return seconds;
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  for (const auto part : std::views::split(text, separator)) parts.emplace_back(part.begin(), part.end());
  return parts;
}

}  // namespace myna::cli
