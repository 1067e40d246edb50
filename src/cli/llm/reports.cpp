#include "cli/llm/reports.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "cli/terminal.h"

namespace myna::cli {
namespace {

std::string rate(int tokens, double seconds) {
  return tokens > 0 && seconds > 0 ? fmt::format(", {:.1f}/s", tokens / seconds) : "";
}

}  // namespace

void print_json(const nlohmann::ordered_json& value) {
  constexpr int kOneLine = -1;
  constexpr bool kOnlyAscii = true;
  print_result(value.dump(kOneLine, ' ', kOnlyAscii, nlohmann::ordered_json::error_handler_t::replace) + '\n');
}

void print_stats(const GenerationUsage& usage) {
  std::string line =
      fmt::format("prompt: {} tokens ({} cached){}; generated: {} tokens{}", usage.prompt_tokens, usage.cached_tokens,
                  rate(usage.prompt_tokens - usage.cached_tokens, usage.prompt_seconds), usage.generated_tokens,
                  rate(usage.generated_tokens - 1, usage.generation_seconds));
  if (usage.drafted_tokens > 0) {
    line += fmt::format("; drafts: {} of {} accepted", usage.accepted_tokens, usage.drafted_tokens);
  }
  print_note(line + '\n');
}

Flag stats_flag(bool& shows_stats) {
  return {"--stats", "", "Print token counts and speeds to standard error", turn_on(shows_stats)};
}

}  // namespace myna::cli
