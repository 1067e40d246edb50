#pragma once

#include <string>
#include <string_view>

#include "documents/document.h"

namespace myna {

// EPUB 2 or 3, in the order of its spine, without the items that are marked as outside it. Chapters start where its
// table of contents points. A book with DRM is refused.
Document read_epub(std::string_view bytes, const std::string& encoding);

}  // namespace myna
