#pragma once

#include <string>
#include <vector>

#include "documents/outline.h"

namespace myna::test {

inline std::vector<std::string> titles_of(Document book) {
  settle_notes(book, /*keeps_notes=*/true);
  std::vector<std::string> titles;
  titles.reserve(book.chapters.size());
  for (const Chapter& chapter : book.chapters) titles.push_back(chapter.title);
  return titles;
}

// What is read, with a bar between blocks.
inline std::string text_of(Document book) {
  settle_notes(book, /*keeps_notes=*/true);
  std::string text = running_text(book);
  for (std::size_t at = 0; (at = text.find("\n\n")) != std::string::npos;) text.replace(at, 2, "|");
  return text.substr(0, text.size() - 1);
}

}  // namespace myna::test
