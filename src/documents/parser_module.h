#pragma once

#include <string>
#include <string_view>

#include "documents/document.h"

namespace myna {

// What libmyna-documents.so offers. Each takes a file's bytes, and the name of their encoding if the user gave one.
struct DocumentParsers {
  std::string (*decode_text)(std::string_view bytes, const std::string& encoding);
  Document (*read_markdown)(std::string_view bytes, const std::string& encoding);
  Document (*read_html)(std::string_view bytes, const std::string& encoding);
  Document (*read_epub)(std::string_view bytes, const std::string& encoding);
};

}  // namespace myna

extern "C" [[gnu::visibility("default")]] const myna::DocumentParsers* myna_document_parsers();
