#include "text/options/option.h"

#include <algorithm>
#include <utility>

#include "formats/excerpt.h"
#include "text/options/fields.h"

namespace myna {

const Option* Options::find(std::string_view name) const {
  const auto found = std::ranges::find(options_, name, &Option::name);
  return found == options_.end() ? nullptr : &*found;
}

const Option& Options::at(std::string_view name) const {
  if (const Option* option = find(name)) return *option;
  throw OptionError(fmt::format("there is no option {}", excerpt(name)));
}

void Options::apply(std::span<const OptionSetting> settings) const {
  for (const auto& [name, value] : settings) {
    const Option& option = at(name);
    try {
      option.set(value);
    } catch (const Error& error) {
      throw OptionError(fmt::format("{}: {}", name, error.what()));
    }
  }
}

Options Options::only(Names names) const {
  Options chosen;
  for (const std::string_view name : names) chosen.options_.push_back(at(name));
  return chosen;
}

Options Options::without(Names names) const {
  Options rest = *this;
  for (const std::string_view name : names) {
    rest.options_.erase(rest.options_.begin() + (&rest.at(name) - rest.options_.data()));
  }
  return rest;
}

Options Options::without_defaults() const {
  Options blank = *this;
  for (Option& option : blank.options_) option.value.clear();
  return blank;
}

Options Options::with_prefix(std::string_view prefix) const {
  Options renamed = *this;
  for (Option& option : renamed.options_) option.name.insert(0, prefix);
  return renamed;
}

Options operator+(Options first, const Options& second) {
  first.options_.insert(first.options_.end(), second.begin(), second.end());
  return first;
}

Option in_milliseconds(Option option) {
  constexpr rule::Range kMilliseconds{0.0, rule::kInfinity};
  option.syntax = {OptionType::number, "MS", kMilliseconds.syntax().expected};
  if (!option.value.empty()) option.value = fmt::format("{:g}", 1000 * parse_value(kMilliseconds, option.value));
  option.set = [kMilliseconds, set = option.set](std::string_view text) {
    set(fmt::format("{}", parse_value(kMilliseconds, text) / 1000));
  };
  return option;
}

void refuse_value(std::string_view expected, std::string_view found) {
  throw OptionError(fmt::format("expected {}, found {}", expected, found.empty() ? "nothing" : excerpt(found)));
}

}  // namespace myna
