#pragma once

#include <string>
#include <string_view>

#include "text/chat/reply_format.h"
#include "text/chat/tool_schemas.h"
#include "text/jinja/template.h"

namespace myna::chat {

// What a template writes around the texts of an assistant's turn, white space and all.
struct TurnLayout {
  std::string before_answer;                      // From the turn's header, where there is no reasoning.
  std::string before_reasoning, after_reasoning;  // The latter runs up to the answer.
};

// A generation prompt without the reasoning that it opens, or opens and closes, and without white space at its end.
std::string_view without_reasoning_markers(std::string_view prompt, const ReplyFormat& format);

// Adds the start of the assistant's `message` to a prompt that ends by opening that turn, and brings `format` up to
// where the prompt then ends. Gives the part of the answer that it has written.
std::string begin_reply(const Json& message, const TurnLayout& layout, jinja::Rendering& prompt, ReplyFormat& format);

}  // namespace myna::chat
