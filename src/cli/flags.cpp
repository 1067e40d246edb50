#include "cli/flags.h"

#include <algorithm>
#include <map>

#include "cli/text_files.h"

namespace myna::cli {
namespace {

std::string spelling_of(const Option& option) {
  static const std::map<std::string_view, const char*> kOwnSpellings{{"context", "-c,--context"},
                                                                     {"importance_matrix", "--imatrix"},
                                                                     {"instruction", "--instruct"},
                                                                     {"language", "-l,--language"},
                                                                     {"language_per_stretch", "--multilingual"},
                                                                     {"max_tokens", "-n,--max-tokens"},
                                                                     {"phrase_pause", "--pause"},
                                                                     {"schema", "--json-schema"},
                                                                     {"suppress_non_speech", "--keep-non-speech"},
                                                                     {"threads", "-t,--threads"},
                                                                     {"use_vad", "--no-vad"},
                                                                     {"word_times", "--word-timestamps"}};
  if (kOwnSpellings.contains(option.name)) return kOwnSpellings.at(option.name);
  std::string name = (option.syntax.type == OptionType::truth && option.value == "true" ? "--no-" : "--") + option.name;
  std::ranges::replace(name, '_', '-');
  return name;
}

void set_from_file(const Option& option, const std::string& name) {
  const std::string text = read_text(parse_value(rule::Name(), name));
  require(!text.empty(), "{}: the file is empty", name);
  blaming(name, [&] { option.set(text); });
}

}  // namespace

void Flag::apply(std::string_view spelling, const std::string& text) const {
  try {
    set(text);
  } catch (const UsageError& error) {
    throw UsageError(fmt::format("{}: {}", spelling, error.what()));
  }
}

Flag flag_for(const Option& option, std::string names) {
  const OptionType type = option.syntax.type;
  Flag flag{names.empty() ? spelling_of(option) : std::move(names), option.syntax.placeholder, option.help, option.set};
  if (type == OptionType::truth && !option.value.empty()) {
    const bool is_on = option.value == "true";
    flag.value.clear();
    flag.set = [set = option.set, is_on](const std::string&) { set(is_on ? "false" : "true"); };
    if (is_on) flag.help = "Do not " + lower_case(flag.help.substr(0, 1)) + flag.help.substr(1);
    return flag;
  }
  if (type == OptionType::document || type == OptionType::json) {
    flag.set = [option](const std::string& name) { set_from_file(option, name); };
  }
  if (option.syntax.is_list) flag.help += "; may be repeated";
  if (!option.value.empty()) flag.help += fmt::format(" [{}]", option.value);
  return flag;
}

FlagGroup::FlagGroup(std::string heading, std::vector<Flag> own, const Options& options)
    : title(std::move(heading)), flags(std::move(own)) {
  for (const Option& option : options) flags.push_back(flag_for(option));
}

}  // namespace myna::cli
