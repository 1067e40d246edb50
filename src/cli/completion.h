#pragma once

#include <span>
#include <string>

#include "cli/commands.h"

namespace myna::cli {

// The scripts in completion/ call `myna __complete WORD...` at each Tab, so they know no flag themselves.
inline constexpr const char* kCompletionRequest = "__complete";

// `words` follow the program's name, and end with the one being typed. The first line is "files" if the shell is to
// offer those too, and otherwise "words". Each later one is a candidate, a tab and its description. For --flag=VALUE
// the candidates are values.
int print_completions(const Command& program, std::span<const std::string> words);

}  // namespace myna::cli
