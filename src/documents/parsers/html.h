#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "documents/document.h"
#include "documents/parsers/tree.h"

namespace myna {

struct PageText {
  std::vector<TextBlock> blocks;
  std::map<std::string, std::size_t> anchors;  // For each id, the index of the block in which the text after it starts.
};

// What a person would read aloud of the HTML below `top`.
PageText read_page(markup::Node top);

// A page with a `main` element is read without what surrounds that.
Document read_html(std::string_view bytes, const std::string& encoding);

}  // namespace myna
