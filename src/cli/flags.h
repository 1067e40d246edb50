#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/error.h"
#include "text/options/fields.h"

// A command line is described as tables of flags, so that only one file includes the parser. Most flags are made from
// the engine's option tables. A command adds only those about its own input and output.
namespace myna::cli {

// The command line itself is wrong, as it is when an option is given a bad value.
using UsageError = OptionError;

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
  Setter set;  // It is called for each use, in the order of the command line.
};

// The option "beam_size" becomes --beam-size. A switch that is on by default becomes --no-NAME, and a document's flag
// takes the name of a file. `names` takes the place of that spelling.
Flag flag_for(const Option& option, std::string names = {});

struct FlagGroup {
  FlagGroup(std::string heading, std::vector<Flag> own, const Options& options = {});
  FlagGroup(std::string heading, const Options& options) : FlagGroup(std::move(heading), {}, options) {}

  std::string title;
  std::vector<Flag> flags;
};

// Setters. Their targets outlive them.

template <class Target, class Rule>
Setter parse_into(Target& target, Rule rule) {
  return [&target, rule](const std::string& text) { target = parse_value(rule, text); };
}

template <class Target>
Setter text_into(Target& target) {
  return [&target](const std::string& text) { target = text; };
}

template <class Target>
Setter name_into(Target& target) {
  return parse_into(target, rule::Name());
}

template <class Target>
Setter number_into(Target& target, double min, double max) {
  return parse_into(target, rule::Range{min, max});
}

inline Setter integer_into(int& target, int min, int max = rule::kUnlimited) {
  return parse_into(target, rule::Range{min, max});
}

template <class Target>
Setter append_to(std::vector<Target>& target) {
  return [&target](const std::string& text) { target.emplace_back(text); };
}

inline Setter turn_on(bool& target) {
  return [&target](const std::string&) { target = true; };
}

inline Setter turn_off(bool& target) {
  return [&target](const std::string&) { target = false; };
}

}  // namespace myna::cli
