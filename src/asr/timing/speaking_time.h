#pragma once

#include <string_view>

namespace myna {

// About how many samples it takes to say a text at an ordinary pace, in any script.
int speaking_time(std::string_view text);

}  // namespace myna
