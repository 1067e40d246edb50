#pragma once

#include <string>
#include <string_view>

namespace myna {

// The prefix, and then random letters and digits. It is unique, but no secret.
std::string random_id(std::string_view prefix, int letters = 24);

}  // namespace myna
