#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cli/flags.h"

// The other ways to give llama-server a flag. Each becomes words of a command line.
namespace myna::cli::llama_server {

using Words = std::vector<std::string>;

// The words that LLAMA_ARG_CTX_SIZE and the like stand for, followed by `given`, which take their flags' place.
Words with_environment(std::span<const FlagGroup> flags, Words given);

// A section of an INI file, whose keys are flags without their dashes, or their variables.
struct Preset {
  Words words;
  bool loads_on_startup = false;
};

std::map<std::string, Preset> parse_presets(std::span<const FlagGroup> flags, std::string_view ini);  // By section.

}  // namespace myna::cli::llama_server
