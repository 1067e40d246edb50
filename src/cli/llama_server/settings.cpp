#include "cli/llama_server/settings.h"

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <optional>

#include "cli/plain_flags.h"
#include "core/ascii.h"

#include "formats/excerpt.h"
#include "text/lists.h"

namespace myna::cli::llama_server {
namespace {

// From each variable to its flag. Most are named after it, as LLAMA_ARG_CTX_SIZE is.
std::map<std::string, std::string> variables_of(std::span<const FlagGroup> flags) {
  std::map<std::string, std::string> variables{{"LLAMA_API_KEY", "--api-key"},
                                               {"LLAMA_ARG_BATCH", "--batch-size"},
                                               {"LLAMA_ARG_ENDPOINT_METRICS", "--metrics"},
                                               {"LLAMA_ARG_ENDPOINT_SLOTS", "--slots"},
                                               {"LLAMA_ARG_NO_ENDPOINT_SLOTS", "--no-slots"},
                                               {"LLAMA_ARG_N_PARALLEL", "--parallel"},
                                               {"LLAMA_ARG_ROPE_SCALING_TYPE", "--rope-scaling"},
                                               {"LLAMA_ARG_SPEC_DRAFT_HF_REPO", "--spec-draft-hf"},
                                               {"LLAMA_ARG_STATIC_PATH", "--path"},
                                               {"LLAMA_ARG_THINK", "--reasoning-format"},
                                               {"LLAMA_ARG_THINK_BUDGET", "--reasoning-budget"},
                                               {"LLAMA_ARG_THINK_BUDGET_MESSAGE", "--reasoning-budget-message"},
                                               {"LLAMA_ARG_UBATCH", "--ubatch-size"},
                                               {"MYNA_ALLOW_HOST", "--allow-host"},
                                               {"MYNA_API_KEY", "--api-key"}};
  for (const FlagGroup& group : flags) {
    for (const Flag& flag : group.flags) {
      for (const std::string& name : split(flag.names, ',')) {
        if (!name.starts_with("--")) continue;
        std::string variable = "LLAMA_ARG_" + name.substr(2);
        for (char& letter : variable) letter = letter == '-' ? '_' : static_cast<char>(std::toupper(letter));
        variables.emplace(variable, name);
      }
    }
  }
  return variables;
}

bool is_on(std::string_view source, const std::string& value) {
  if (value == "enabled" || value == "disabled") return value == "enabled";
  const std::optional<bool> truth = rule::Switch::parse(value);
  require_usage(truth.has_value(), "{}: expected true or false, found {}", source, excerpt(value));
  return *truth;
}

// A switch that is turned off becomes its opposite, if it has one.
void add_setting(std::span<const FlagGroup> flags, std::string_view source, const std::string& name,
                 const std::string& value, Words& words) {
  const Flag* flag = find_flag(flags, name);
  require_usage(flag != nullptr, "unknown setting: {}", excerpt(source));
  if (const std::size_t space = value.find(' '); flag->value.find(' ') != std::string::npos) {
    require_usage(space != std::string::npos, "{}: expected {}", source, flag->value);
    words.insert(words.end(), {name, value.substr(0, space), value.substr(space + 1)});
  } else if (!flag->value.empty()) {
    words.insert(words.end(), {name, value});
  } else if (is_on(source, value)) {
    words.push_back(name);
  } else {
    const std::string last = split(flag->names, ',').back();
    const std::string opposite = last.starts_with("--no-") ? "--" + last.substr(5) : "--no-" + last.substr(2);
    if (find_flag(flags, opposite) != nullptr) words.push_back(opposite);
  }
}

}  // namespace

Words with_environment(std::span<const FlagGroup> flags, Words given) {
  for (std::string& word : given) {  // --ctx_size is --ctx-size.
    std::string name = word;
    std::ranges::replace(name, '_', '-');
    if (word.starts_with("--") && find_flag(flags, name) != nullptr) word = name;
  }
  Words words;
  for (const auto& [source, name] : variables_of(flags)) {
    const char* value = std::getenv(source.c_str());
    // An empty key, as an unset shell variable gives, is refused, and must not leave the server open.
    if (value == nullptr || (*value == '\0' && name != "--api-key")) continue;
    const Flag* flag = find_flag(flags, name);
    const auto takes_its_place = [&](const std::string& word) { return find_flag(flags, word) == flag; };
    if (std::ranges::none_of(given, takes_its_place)) add_setting(flags, source, name, value, words);
  }
  words.insert(words.end(), given.begin(), given.end());
  return words;
}

std::map<std::string, Preset> parse_presets(std::span<const FlagGroup> flags, std::string_view ini) {
  const std::map<std::string, std::string> variables = variables_of(flags);
  std::map<std::string, Preset> presets;
  Preset* section = nullptr;
  for (const std::string& whole_line : split(ini, '\n')) {
    const std::string_view line = trim(std::string_view(whole_line).substr(0, whole_line.find_first_of(";#")));
    if (line.empty()) continue;
    if (line.starts_with('[') && line.ends_with(']')) {
      section = &presets[std::string(trim(line.substr(1, line.size() - 2)))];
      continue;
    }
    const std::size_t equals = line.find('=');
    require_usage(equals != std::string_view::npos, "expected [MODEL] or KEY = VALUE, found {}", excerpt(line));
    const std::string key(trim(line.substr(0, equals))), value(trim(line.substr(equals + 1)));
    if (key == "version" || key == "stop-timeout" || key == "dedup-cache-models") continue;
    require_usage(section != nullptr, "expected [MODEL] or [*] before {}", excerpt(key));
    if (key == "load-on-startup") {
      section->loads_on_startup = is_on(key, value);
    } else if (variables.contains(key)) {
      add_setting(flags, key, variables.at(key), value, section->words);
    } else {
      const std::string long_name = "--" + key;
      add_setting(flags, key, find_flag(flags, long_name) != nullptr ? long_name : long_name.substr(1), value,
                  section->words);
    }
  }
  return presets;
}

}  // namespace myna::cli::llama_server
