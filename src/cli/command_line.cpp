// Parses a command line with CLI11.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <map>
#include <sstream>
#include <utility>

#include "cli/commands.h"
#include "cli/terminal.h"

namespace myna::cli {
namespace {

using Words = std::span<const std::string>;

const Flag* find_flag(const Command& command, std::string_view name) {
  for (const FlagGroup& group : command.groups) {
    for (const Flag& flag : group.flags) {
      if (std::ranges::count(split(flag.names, ','), name) > 0) return &flag;
    }
  }
  return nullptr;
}

void declare(CLI::App& app, const Flag& flag) {
  CLI::Option* option =
      flag.value.empty() ? app.add_flag(flag.names)->disable_flag_override() : app.add_option(flag.names);
  option->take_all()->type_name(flag.value);
}

// CLI11's own callbacks run in the order of declaration, but a flag may refer to the one before it.
void apply_flags(const CLI::App& app, const Command& command) {
  std::map<const CLI::Option*, std::size_t> uses;
  for (const CLI::Option* option : app.parse_order()) {
    const std::string name = option->get_name();
    find_flag(command, name)->apply(name, option->results().at(uses[option]++));
  }
}

// The operands are what CLI11 leaves over, because it would split a name such as "[a,b]" into a list.
void set_operands(const Command& command, std::vector<std::string> words, Words after_dashes) {
  for (const std::string& word : words) require_usage(word == "-" || !word.starts_with('-'), "unknown option {}", word);
  words.insert(words.end(), after_dashes.begin(), after_dashes.end());
  const std::optional<Operands>& operands = command.operands;
  if (operands) require_usage(!words.empty() || !operands->required, "expected {}", operands->name);
  for (std::size_t i = 0; i < words.size(); ++i) {
    require_usage(command.subcommands.empty(), "expected a command, found \"{}\"", words[i]);
    require_usage(operands && (i == 0 || operands->many), "unexpected argument \"{}\"", words[i]);
    operands->set(words[i]);
  }
}

// CLI11's own layout changes from one release to the next, so the help is written from the command's tables.
class HelpFormatter : public CLI::Formatter {
 public:
  explicit HelpFormatter(const Command& command) : command_(&command) {}

  std::string make_help(const CLI::App* app, std::string name, CLI::AppFormatMode /*mode*/) const override {
    std::string help = fmt::format("{}\n\nUsage: {} [OPTIONS]", command_->summary, name);
    if (!command_->subcommands.empty()) help += " [COMMAND]";
    if (const std::optional<Operands>& operands = command_->operands) {
      const std::string label = operands->name + (operands->many ? "..." : "");
      help += fmt::format(" {}\n\n{}", operands->required ? label : '[' + label + ']', row(label, operands->help));
    } else {
      help += '\n';
    }

    help += "\nOptions:\n" + row("-h,--help", "Print this help");
    if (app->get_parent() == nullptr) help += row("--version", "Print the version");
    std::string_view title = "Options";
    for (const FlagGroup& group : command_->groups) {
      if (group.flags.empty()) continue;
      if (std::exchange(title, group.title) != group.title) help += fmt::format("\n{}:\n", title);
      for (const Flag& flag : group.flags)
        help += row(flag.value.empty() ? flag.names : fmt::format("{} {}", flag.names, flag.value), flag.help);
    }
    if (!command_->subcommands.empty()) help += "\nCommands:\n";
    for (const Command& subcommand : command_->subcommands) help += row(subcommand.name, subcommand.summary);
    return command_->examples.empty() ? help : fmt::format("{}\n{}\n", help, command_->examples);
  }

 private:
  static std::string row(std::string_view label, std::string_view text) {
    return fmt::format("  {:<30}  {}\n", label, text);
  }

  const Command* command_;
};

void declare(CLI::App& app, const Command& command) {
  app.formatter(std::make_shared<HelpFormatter>(command))->allow_extras();
  for (const FlagGroup& group : command.groups) {
    for (const Flag& flag : group.flags) declare(app, flag);
  }
  for (const Command& subcommand : command.subcommands) {
    declare(*app.add_subcommand(subcommand.name), subcommand);
  }
  app.require_subcommand(0, 1);
}

// `path` is the command as it is typed, such as "myna models".
int run_chosen(const CLI::App& app, const Command& command, const std::string& path, Words after_dashes) {
  const bool is_chosen = app.get_subcommands().empty();
  try {
    apply_flags(app, command);
    set_operands(command, app.remaining(), is_chosen ? after_dashes : Words());
    if (!is_chosen && !app.parse_order().empty()) {
      throw UsageError(fmt::format("expected {} after \"{}\", found it before", app.parse_order().front()->get_name(),
                                   app.get_subcommands().front()->get_name()));
    }
    if (is_chosen && command.run) return command.run();
  } catch (const UsageError& error) {
    throw UsageError(fmt::format("{} (see `{} --help`)", error.what(), path));
  }
  for (const Command& subcommand : command.subcommands) {
    if (!app.got_subcommand(subcommand.name)) continue;
    return run_chosen(*app.get_subcommand(subcommand.name), subcommand, path + ' ' + subcommand.name, after_dashes);
  }
  print_note(app.help());
  return kBadUsage;
}

// CLI11 takes the word after "--flag=" for its value, so that becomes "--flag" and an empty word.
std::vector<std::string> with_empty_values(const Command& program, Words words) {
  std::vector<std::string> result;
  const Command* command = &program;
  bool is_value = false;
  for (const std::string& word : words) {
    result.push_back(word);
    if (std::exchange(is_value, false)) continue;
    is_value = flag_with_value(*command, word) != nullptr;
    if (word.starts_with("--") && word.ends_with('=') &&
        flag_with_value(*command, word.substr(0, word.size() - 1)) != nullptr) {
      result.back().pop_back();
      result.emplace_back();
    }
    const auto subcommand = std::ranges::find(command->subcommands, word, &Command::name);
    if (subcommand != command->subcommands.end()) command = &*subcommand;
  }
  return result;
}

}  // namespace

const Flag* flag_with_value(const Command& command, std::string_view name) {
  const Flag* flag = find_flag(command, name);
  return flag != nullptr && !flag->value.empty() ? flag : nullptr;
}

int run_command_line(const Command& program, std::span<const std::string> arguments) {
  CLI::App app("", program.name);
  app.set_help_flag("-h,--help");
  app.set_version_flag("--version", "myna " MYNA_VERSION);
  declare(app, program);
  const auto dashes = std::ranges::find(arguments, "--");
  const std::vector<std::string> words = with_empty_values(program, {arguments.begin(), dashes});
  try {
    app.parse(std::vector<std::string>(words.rbegin(), words.rend()));
  } catch (const CLI::Success& request) {
    std::ostringstream text;
    app.exit(request, text);
    print_result(text.str());
    return kSuccess;
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }
  return run_chosen(app, program, program.name, {dashes == arguments.end() ? dashes : dashes + 1, arguments.end()});
}

}  // namespace myna::cli
