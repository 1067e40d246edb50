#include "cli/completion.h"

#include <algorithm>
#include <array>
#include <string_view>
#include <vector>

#include "asr/output/fields.h"
#include "cli/terminal.h"
#include "core/ascii.h"
#include "hub/model_names.h"

namespace myna::cli {
namespace {

struct Candidate {
  std::string word, description;
};

struct Offer {
  std::vector<Candidate> candidates;
  bool with_files = false;
};

// Where the words so far have led.
struct Place {
  const Command* command;
  const Flag* open_flag = nullptr;  // Its value comes next.
  bool takes_flags = true;          // Until "--".
};

Place after(Place place, const std::string& word) {
  if (place.open_flag != nullptr || !place.takes_flags) return {place.command, nullptr, place.takes_flags};
  const auto& subcommands = place.command->subcommands;
  const auto subcommand = std::ranges::find(subcommands, word, &Command::name);
  if (subcommand != subcommands.end()) return {&*subcommand};
  return {place.command, flag_with_value(*place.command, word), word != "--"};
}

std::vector<Candidate> model_names() {
  std::vector<Candidate> names;
  for (const ShortName& entry : short_names())
    names.push_back({std::string(entry.name), std::string(entry.stands_for)});
  for (const CachedModel& model : cached_models(HubSettings::from_environment())) {
    names.push_back({model.name, "Downloaded"});
    if (std::ranges::count(names, model.short_name, &Candidate::word) == 0)
      names.push_back({model.short_name, model.name});
  }
  return names;
}

// By the value's name in the help: its choices in lower case, such as "on|off", or else what it is.
Offer values_of(const std::string& name) {
  constexpr auto kNoFiles = std::to_array<std::string_view>(
      {"CHOICE", "DEVICE", "HOST", "KIND", "NAME", "PERCENT", "PORT", "SECONDS", "SIZE", "TEXT", "TIME", "TYPE"});
  if (name == "MODEL") return {model_names(), true};
  Offer offer;
  if (name == lower_case(name)) {
    for (const std::string& choice : split(name, '|')) offer.candidates.push_back({choice});
  } else {
    const std::string kind = name.substr(0, name.find_first_of("[="));
    offer.with_files = kind.size() > 2 && std::ranges::count(kNoFiles, kind) == 0;  // N, P, HZ and so on are numbers.
  }
  return offer;
}

Offer flags_of(const Command& command) {
  Offer offer{{{"-h", "Print this help"}, {"--help", "Print this help"}}};
  for (const FlagGroup& group : command.groups) {
    for (const Flag& flag : group.flags) {
      for (const std::string& name : split(flag.names, ',')) offer.candidates.push_back({name, flag.help});
    }
  }
  return offer;
}

Offer offer_at(const Command& program, const Place& place, std::string_view typed) {
  const Command& command = *place.command;
  if (place.open_flag != nullptr) return values_of(place.open_flag->value);
  const bool takes_words = command.operands || !command.subcommands.empty();
  if (place.takes_flags && (typed.starts_with('-') || !takes_words)) {
    Offer offer = flags_of(command);
    if (&command == &program) offer.candidates.push_back({"--version", "Print the version"});
    return offer;
  }
  Offer offer = command.operands ? values_of(command.operands->name) : Offer();
  for (const Command& subcommand : command.subcommands)
    offer.candidates.push_back({subcommand.name, subcommand.summary});
  return offer;
}

}  // namespace

int print_completions(const Command& program, std::span<const std::string> words) {
  require_usage(!words.empty(), "expected the word to complete");
  Place place{&program};
  for (const std::string& word : words.first(words.size() - 1)) place = after(place, word);
  std::string typed = words.back();
  if (const std::size_t equals = typed.find('='); equals != std::string::npos && typed.starts_with("--")) {
    place = after(place, typed.substr(0, equals));
    typed = place.open_flag != nullptr ? typed.substr(equals + 1) : typed;
  }

  const Offer offer = offer_at(program, place, typed);
  std::string lines = offer.with_files ? "files\n" : "words\n";
  for (const auto& [word, description] : offer.candidates) {
    // Anyone may have named a file in the cache, and bash inserts a candidate without quoting it.
    constexpr std::string_view kPlain = "abcdefghijklmnopqrstuvwxyz0123456789-_./:@+";
    const bool is_plain = !word.empty() && lower_case(word).find_first_not_of(kPlain) == std::string::npos;
    if (is_plain && word.starts_with(typed)) lines += fmt::format("{}\t{}\n", word, one_line(description));
  }
  print_result(lines);
  return kSuccess;
}

}  // namespace myna::cli
