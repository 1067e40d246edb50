#pragma once

#include <optional>
#include <string_view>

namespace myna::reading {

// The character that HTML writes as "&name;", where `name` is such as "amp", "#233" or "#xE9".
std::optional<char32_t> entity_character(std::string_view name);

}  // namespace myna::reading
