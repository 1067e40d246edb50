#pragma once

#include <string>
#include <string_view>

#include "text/chat/chat_template.h"
#include "text/chat/conversation.h"

namespace myna::chat {

// A template with the variables that transformers gives it.
struct Prompter {
  jinja::Template program;
  std::string bos, eos;

  jinja::Rendering render(const Json& messages, const Json& tools, const ChatOptions& options, const Dialect& dialect,
                          const jinja::Limits& limits = {}) const;
};

// The parts of probe conversations: words that no template contains, so that they can be found again.
namespace probe {

constexpr const char *question = "QzQuestion", *answer = "QzAnswer", *reasoning = "QzReasoning";
constexpr const char *name = "qz_tool", *other_name = "qz_other", *id = "QzCallId1", *other_id = "QzCallId2";
constexpr const char *key = "qz_key", *other_key = "qz_another";  // Not in sorted order.
constexpr const char *value = "QzValue", *result = "QzResult";

Json message(const char* role, const char* content);
Json tools();

// An assistant's message with one call or two, each with these arguments.
Json calls(int count, const Json& arguments);

// Renders the user's question and then `replies`, with the tools. Empty if the template refuses.
std::string render(const Prompter& prompter, const Dialect& dialect, const Json& replies,
                   const ChatOptions& options = {.add_generation_prompt = false});

}  // namespace probe

// What the template itself writes in conversations of every kind, with their messages' text left blank.
std::string specimen(const Prompter& prompter, const Dialect& dialect);

// Tries which shapes of conversation the template takes and shows. `source` is its text.
Dialect find_dialect(const Prompter& prompter, std::string_view source);

}  // namespace myna::chat
