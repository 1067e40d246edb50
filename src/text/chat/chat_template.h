#pragma once

#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "text/chat/reply_format.h"
#include "text/jinja/template.h"

namespace myna {

struct ChatOptions {
  bool add_generation_prompt = true;
  std::optional<bool> enable_thinking = {};           // The template's own default if empty.
  const nlohmann::ordered_json* variables = nullptr;  // An object of further variables.
  std::string_view reasoning_effort = {};             // The template's own default if empty.
};

// What a template does by itself. Where it has no system role or shows no tools, they are written into the messages.
struct ChatAbilities {
  bool system_role = false;
  bool tools = false, tool_calls = false, parallel_tool_calls = false;  // It shows them.
  bool can_call_tools = false;  // A request may have tools, since the model's calls can be parsed.
  bool reasoning = false;
};

// Turns a conversation into a model's prompt, and knows the form of the model's reply. Copies are cheap, and any number
// of threads may use one at once.
class ChatTemplate {
 public:
  // `bos` and `eos` are the spellings of those tokens. An empty `source` means ChatML.
  ChatTemplate(std::string_view source, std::string_view bos, std::string_view eos);

  // `messages` and `tools` (an array or null) are as in OpenAI's chat API, and are adapted to what the template takes.
  // The text includes the template's own `bos`, if it writes one.
  jinja::Rendering render(const nlohmann::ordered_json& messages, const nlohmann::ordered_json& tools,
                          const ChatOptions& options = {}) const;

  // The form of the reply to `prompt`, which was rendered with `tools`.
  ReplyFormat reply_format(std::string_view prompt, const nlohmann::ordered_json& tools) const;

  // Adds the start of the assistant's `message` to a prompt that ends by opening that turn, and brings its `format` up
  // to date. Gives the part of the answer that the prompt then holds.
  std::string begin_reply(const nlohmann::ordered_json& message, jinja::Rendering& prompt, ReplyFormat& format) const;

  // A text that spells all the tokens that the template uses, and none of a user's words.
  std::string specimen() const;

  const std::string& source() const;
  ChatAbilities abilities() const;

 private:
  struct Analysis;
  std::shared_ptr<const Analysis> analysis_;
};

}  // namespace myna
