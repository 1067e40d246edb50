#include "server/realtime/script.h"

#include "core/ascii.h"
#include "text/utf8.h"

namespace myna::server::realtime {
namespace {

// As openai-agents and Pipecat put it. Another sentence may come first, to give the model its part.
bool asks_to_read_aloud(std::string_view instructions) {
  constexpr std::size_t kOpening = 256;
  const std::string opening = lower_case(instructions.substr(0, kOpening));
  const std::size_t start = opening.find("read the user");
  if (start == std::string::npos) return false;
  const std::string sentence = opening.substr(start, opening.find('.', start) - start);
  const auto says = [&](std::string_view words) { return sentence.find(words) != std::string::npos; };
  return says("aloud") && (says("verbatim") || says("word for word") || says("exactly as written"));
}

// As OpenAI's guide puts it: "Say exactly the following:", and then the text.
std::optional<std::string> dictated_text(std::string_view instructions) {
  instructions = trim(instructions);
  const std::size_t colon = instructions.find_first_of(":\n");
  if (colon == std::string_view::npos || instructions[colon] != ':') return std::nullopt;
  if (!lower_case(instructions.substr(0, colon)).starts_with("say exactly the following")) return std::nullopt;
  return std::string(trim(instructions.substr(colon + 1)));
}

}  // namespace

std::optional<std::string> script_of(std::string_view instructions, const voice::Items& input) {
  if (input.empty()) return dictated_text(instructions);
  const voice::Item& message = *input.front();
  const bool is_one_text = input.size() == 1 && message.kind == voice::Item::Kind::user && !message.is_spoken;
  return is_one_text && asks_to_read_aloud(instructions) ? std::optional(message.text) : std::nullopt;
}

}  // namespace myna::server::realtime
