#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/error.h"

// A command line is described as tables of flags, so that only one file includes the parser.
namespace myna::cli {

// The command line itself is wrong.
class UsageError : public Error {
 public:
  using Error::Error;
};

template <class... Args>
void require_usage(bool condition, fmt::format_string<Args...> format, Args&&... args) {
  if (!condition) throw UsageError(fmt::format(format, std::forward<Args>(args)...));
}

using Setter = std::function<void(const std::string& value)>;

struct Flag {
  // Calls `set`, and puts `spelling` before its complaint.
  void apply(std::string_view spelling, const std::string& text) const;

  std::string names;  // "-m,--model"
  std::string value;  // Its name in the help. Empty for a switch.
  std::string help;
  Setter set;  // Called for each use, in order.
};

struct FlagGroup {
  std::string title;
  std::vector<Flag> flags;
};

// These throw a UsageError that says what was expected.
double parse_number(std::string_view text, double min, double max);
int parse_integer(std::string_view text, int min, int max);
double parse_time(std::string_view text);  // Seconds, from "90.5", "1:30.5" or "0:01:30.5".

std::vector<std::string> split(std::string_view text, char separator);

// Setters. Their targets outlive them.
template <class Target>
Setter text_into(Target& target) {
  return [&target](const std::string& text) { target = text; };
}

// An empty name, as an unset shell variable gives, must not pass for no flag at all.
template <class Target>
Setter name_into(Target& target) {
  return [&target](const std::string& text) {
    require_usage(!text.empty(), "expected a name, found nothing");
    target = text;
  };
}

template <class Target>
Setter append_to(std::vector<Target>& target) {
  return [&target](const std::string& text) { target.emplace_back(text); };
}

template <class Target>
Setter number_into(Target& target, double min, double max) {
  return [&target, min, max](const std::string& text) { target = parse_number(text, min, max); };
}

template <class Target>
Setter time_into(Target& target) {
  return [&target](const std::string& text) { target = parse_time(text); };
}

inline Setter integer_into(int& target, int min, int max) {
  return [&target, min, max](const std::string& text) { target = parse_integer(text, min, max); };
}

inline Setter turn_on(bool& target) {
  return [&target](const std::string&) { target = true; };
}

inline Setter turn_off(bool& target) {
  return [&target](const std::string&) { target = false; };
}

}  // namespace myna::cli
