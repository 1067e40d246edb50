#pragma once

#include <string>
#include <string_view>

namespace myna::reading {

// A piece of text as the rules of a language should see it: on one line, with single spaces, in plain letters and
// digits, and without emoji or Markdown's marks.
std::string speakable_text(std::u32string_view text);

// The last step in every language. An ellipsis or a dash within a sentence becomes a comma, at which every model
// pauses, and the spaces and commas that the rules left over go.
std::string with_plain_punctuation(std::string text);

}  // namespace myna::reading
