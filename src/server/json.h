#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

namespace myna::server {

using Json = nlohmann::ordered_json;

// Throws an ApiError unless this is a JSON object within the limits on depth and width.
Json parse_object(std::string_view text);

std::string to_text(const Json& value);  // Bytes that are not UTF-8 are replaced.

}  // namespace myna::server
