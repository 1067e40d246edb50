#pragma once

#include <string>
#include <string_view>

namespace myna {

// As `text_from` in documents/reader.h.
std::string decode_text(std::string_view bytes, const std::string& encoding);

// The same for HTML or XML, which may name its own encoding.
std::string decode_markup(std::string_view bytes, const std::string& encoding);

}  // namespace myna
