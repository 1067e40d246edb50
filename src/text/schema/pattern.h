#pragma once

#include <string_view>

#include "text/schema/language.h"

namespace myna::schema {

// The texts in which the regular expression finds a match, anywhere unless it is anchored.
Language pattern_language(std::string_view pattern, Budget& budget);

// Valid strings of a format, such as "date", leaving out its rarer spellings. An unknown format is an error.
Language format_language(std::string_view format, Budget& budget);

}  // namespace myna::schema
