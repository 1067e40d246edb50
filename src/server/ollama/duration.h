#pragma once

#include <optional>
#include <string_view>

namespace myna::server::ollama {

// The seconds in a duration as Go spells it, such as "1h30m" or "-1s".
std::optional<double> parse_duration(std::string_view text);

}  // namespace myna::server::ollama
