#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "tts/reading/language.h"

namespace myna::reading {

// The content of SSML's say-as, as words or in a form that the rules cannot mistake. `kind` is its interpret-as. Gives
// nothing for a kind that is not known.
std::optional<std::string> say_as(const Language& language, std::string_view kind, std::string_view format,
                                  const std::string& text);

}  // namespace myna::reading
