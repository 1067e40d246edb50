#pragma once

#include <string>
#include <string_view>

namespace myna {

std::string to_base64(std::string_view bytes);
std::string from_base64(std::string_view text);  // Throws if it is not base64.

}  // namespace myna
