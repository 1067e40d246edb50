#pragma once

#include <string_view>

#include "documents/document.h"

namespace myna {

// A book in plain UTF-8, with LF at the ends of its lines. Chapters start at short paragraphs that are plainly
// headings, such as "CHAPTER IV.", "Part Two: Winter", "Epilogue", "XII" or "# The Storm".
Document read_plain_text(std::string_view text);

}  // namespace myna
