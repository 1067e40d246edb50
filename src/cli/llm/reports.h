#pragma once

#include <nlohmann/json_fwd.hpp>

#include "llm/generation/generator.h"

namespace myna::cli {

// One line on standard output. Bad UTF-8 becomes U+FFFD, and every control character is escaped.
void print_json(const nlohmann::ordered_json& value);

void print_stats(const GenerationUsage& usage);

// Silent if the text ended by itself, or at a limit that the user set and that breaks no grammar.
void warn_if_cut_short(FinishReason reason, bool is_constrained);

}  // namespace myna::cli
