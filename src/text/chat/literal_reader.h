#pragma once

#include <optional>
#include <string_view>

#include "text/chat/cursor.h"
#include "text/chat/tool_schemas.h"

namespace myna::chat {

// Reads a value in JSON's or Python's notation; keys may lack quotes. Between two of `raw_quote`, text has no escapes.
std::optional<Json> read_literal(Cursor& in, std::string_view raw_quote = {});

}  // namespace myna::chat
