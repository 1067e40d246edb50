#pragma once

#include <functional>
#include <string_view>

namespace myna::cli {

using ShowProgress = std::function<void(std::string_view label, double fraction, std::string_view detail)>;

// Runs `write`, which reports how far its file is. From the first report on, an interrupt makes the next one throw, so
// that a partial file is removed even where it has a name, and then the program ends.
void write_with_progress(const std::function<void(const ShowProgress&)>& write);

}  // namespace myna::cli
