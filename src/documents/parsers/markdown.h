#pragma once

#include <string>
#include <string_view>

#include "documents/document.h"

namespace myna {

// GitHub's dialect, with footnotes and front matter.
Document read_markdown(std::string_view bytes, const std::string& encoding);

}  // namespace myna
