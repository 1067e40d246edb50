#pragma once

#include <string>
#include <string_view>

#include "text/chat/conversation.h"
#include "text/jinja/template.h"

// Some templates show no tool calls, and leave it to the caller to write them into a message's text.
namespace myna::chat {

// The style that the models of a template were trained in, as far as its source tells.
CallStyle call_style_of(std::string_view source);

// On one line, with the spaces that Python writes and models have learnt.
std::string spaced_json(const Json& value);

// `calls` have their arguments as objects. A special token in a message stays text, so a style's own tokens are
// written as stand-ins that nobody can guess.
std::string written_calls(const Json& calls, CallStyle style);

// Puts the tokens in place of their stand-ins, as text of the template's own.
void reveal_call_markers(jinja::Rendering& prompt);

}  // namespace myna::chat
