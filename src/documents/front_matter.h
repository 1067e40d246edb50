#pragma once

#include <string_view>

#include "documents/document.h"

namespace myna {

// The title and author among lines such as `title: Emma` or `author = ["Jane Austen"]`, in any case.
BookDetails details_in(std::string_view lines);

// Takes YAML between lines of "---", or TOML between lines of "+++", off the start of `text`, and returns what it says.
BookDetails take_front_matter(std::string_view& text);

}  // namespace myna
