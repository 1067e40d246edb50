#include "cli/plain_flags.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "text/lists.h"

namespace myna::cli {

const Flag* find_flag(std::span<const FlagGroup> groups, std::string_view name) {
  for (const FlagGroup& group : groups) {
    for (const Flag& flag : group.flags) {
      if (std::ranges::count(split(flag.names, ','), name) > 0) return &flag;
    }
  }
  return nullptr;
}

void apply_words(std::span<const FlagGroup> groups, std::span<const std::string> words, const Setter& add_operand) {
  for (auto word = words.begin(); word != words.end(); ++word) {
    const std::string& name = *word;
    if (name == "-" || !name.starts_with('-')) {
      add_operand(name);
      continue;
    }
    const Flag* flag = find_flag(groups, name);
    require_usage(flag != nullptr, "unknown argument: {}", name);
    std::vector<std::string> values;  // As many as its placeholder has words.
    for (std::size_t left = flag->value.empty() ? 0 : split(flag->value, ' ').size(); left > 0; --left) {
      require_usage(++word != words.end(), "{} needs a value", name);
      values.push_back(*word);
    }
    flag->apply(name, values.empty() ? name : fmt::to_string(fmt::join(values, " ")));
  }
}

std::string list_flags(std::span<const FlagGroup> groups) {
  std::string text;
  for (const FlagGroup& group : groups) {
    text += fmt::format("\n{}:\n", group.title);
    for (const Flag& flag : group.flags) {
      const std::string line = fmt::format("  {:<39} {}", flag.names + ' ' + flag.value, flag.help);
      text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
    }
  }
  return text;
}

}  // namespace myna::cli
