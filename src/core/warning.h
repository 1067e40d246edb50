#pragma once

#include <functional>
#include <string_view>

namespace myna {

// Receives one line about work that went on in spite of something, such as damage in a recording. Each front has one
// sink, which shows the line in that front's own way, so no pipeline prints.
using WarningSink = std::function<void(std::string_view line)>;

}  // namespace myna
