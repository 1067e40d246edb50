#pragma once

#include <string>
#include <string_view>

namespace myna {

// A piece of text as a model should see it: on one line, with single spaces, and without emoji, invisible characters or
// Markdown's marks. Empty if it has no letter or digit.
std::string speakable_text(std::u32string_view text);

}  // namespace myna
