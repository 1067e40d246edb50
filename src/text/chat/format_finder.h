#pragma once

#include <string>
#include <string_view>

#include "text/chat/continuation.h"
#include "text/chat/prompter.h"
#include "text/chat/reply_format.h"

namespace myna::chat {

// Renders probe replies and compares them. The result has no tools, and no `calls` if their syntax is beyond a
// CallSyntax. `source` is the template's text.
ReplyFormat find_reply_format(const Prompter& prompter, const Dialect& dialect, std::string_view source);

// Renders a turn with and without reasoning.
TurnLayout find_turn_layout(const Prompter& prompter, const Dialect& dialect, const ReplyFormat& format);

// A call with placeholders for its name and argument.
std::string call_example(const CallSyntax& syntax);

}  // namespace myna::chat
