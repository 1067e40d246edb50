#pragma once

#include <span>
#include <string>
#include <string_view>

#include "cli/flags.h"

// The command lines of whisper.cpp and llama.cpp, whose names, such as "-otxt", CLI11 cannot parse.
namespace myna::cli {

const Flag* find_flag(std::span<const FlagGroup> groups, std::string_view name);  // Null if there is none.

void apply_words(std::span<const FlagGroup> groups, std::span<const std::string> words, const Setter& add_operand);

std::string list_flags(std::span<const FlagGroup> groups);  // For --help.

}  // namespace myna::cli
