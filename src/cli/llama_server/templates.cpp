#include <fmt/ranges.h>

#include <map>
#include <ranges>

#include "cli/llama_server/arguments.h"

namespace myna::cli::llama_server {
namespace {

// A turn is `open`, the role, `then`, the content and `close`.
struct Turns {
  std::string_view open, then, close;
  bool trims = false;
  std::string_view roles = "{}";  // Those that have other names, as a Jinja dictionary.
  bool has_system = true;
};

const std::map<std::string_view, Turns> kTemplates{
    {"chatml", {"<|im_start|>", "\n", "<|im_end|>\n"}},
    {"command-r",
     {"<|START_OF_TURN_TOKEN|><|", "_TOKEN|>", "<|END_OF_TURN_TOKEN|>", true,
      "{'system': 'SYSTEM', 'user': 'USER', 'assistant': 'CHATBOT'}"}},
    {"gemma", {"<start_of_turn>", "\n", "<end_of_turn>\n", true, "{'assistant': 'model'}", /*has_system=*/false}},
    {"llama3", {"<|start_header_id|>", "<|end_header_id|>\n\n", "<|eot_id|>", true}},
    {"phi3", {"<|", "|>\n", "<|end|>\n"}},
    {"phi4", {"<|im_start|>", "<|im_sep|>", "<|im_end|>"}},
    {"zephyr", {"<|", "|>\n", "<|endoftext|>\n"}}};

}  // namespace

std::string named_template(const std::string& name) {
  require_usage(kTemplates.contains(name), "expected Jinja, or one of {}, found {}; see --chat-template-file",
                fmt::join(std::views::keys(kTemplates), ", "), name);
  const Turns& turns = kTemplates.at(name);
  const auto opening = [&turns](std::string_view role) {
    return fmt::format("{0}{{{{ roles.get({1}, {1}) }}}}{2}", turns.open, role, turns.then);
  };
  // Where a template refuses a system message, Myna writes it into the first user's message.
  return fmt::format("{{% set roles = {} %}}{{% for message in messages %}}", turns.roles) +
         (turns.has_system ? ""
                           : "{% if message.role == 'system' %}{{ raise_exception('no system role') }}{% endif %}") +
         opening("message.role") + (turns.trims ? "{{ message.content | trim }}" : "{{ message.content }}") +
         std::string(turns.close) + "{% endfor %}{% if add_generation_prompt %}" + opening("'assistant'") +
         "{% endif %}";
}

}  // namespace myna::cli::llama_server
