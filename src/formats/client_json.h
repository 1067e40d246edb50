#pragma once

#include <nlohmann/json.hpp>
#include <string_view>

namespace myna {

// Throws an Error unless this is JSON within the limits on depth and width.
nlohmann::ordered_json parse_client_json(std::string_view text, int max_values = 1'000'000);

}  // namespace myna
