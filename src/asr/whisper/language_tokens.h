#pragma once

#include <span>
#include <string_view>

namespace myna {

// The ISO codes of Whisper's languages, in the order of their tokens. Models before large-v3 lack the last one.
std::span<const std::string_view> whisper_languages();

// The place of an ISO code in that order. Throws if Whisper has no token for it.
int whisper_language_index(std::string_view code);

}  // namespace myna
