#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace myna {

struct GlossaryEntry {
  std::string phrase;
  std::string replacement;  // It is empty if the phrase is to be removed.
  std::size_t line = 0;     // Counted from 1.
};

// Reads a table of two columns, as someone types it or a spreadsheet saves it. An error names the line.
std::vector<GlossaryEntry> read_glossary(std::string_view text);

}  // namespace myna
