#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "text/chat/call_syntax.h"
#include "text/schema/notation.h"

namespace myna::chat {

// GBNF for a pattern of a CallSyntax. `name` and `key` are the GBNF for those slots.
std::string pattern_gbnf(std::string_view pattern, std::string_view name, std::string_view key = {});

// The notation of a call's arguments: a JSON object, or else fields. It refers to all three arguments.
std::unique_ptr<schema::Notation> arguments_notation(const CallSyntax& syntax, GbnfBuilder& builder,
                                                     schema::Budget& budget);

}  // namespace myna::chat
