#pragma once

#include <nlohmann/json_fwd.hpp>

#include "cli/flags.h"
#include "llm/generation/generator.h"

namespace myna::cli {

// One line on standard output. Bad UTF-8 becomes U+FFFD, and every control character is escaped.
void print_json(const nlohmann::ordered_json& value);

void print_stats(const GenerationUsage& usage);

Flag stats_flag(bool& shows_stats);

}  // namespace myna::cli
