#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "voice/item.h"

namespace myna::server::realtime {

// The protocol cannot ask for a text to be said, so clients tell the model to repeat one, which a small model does
// badly. This finds that text in a response's instructions and its own input, if that is all that they ask.
std::optional<std::string> script_of(std::string_view instructions, const voice::Items& input);

}  // namespace myna::server::realtime
