#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "documents/document.h"
#include "text/options/fields.h"

namespace myna {

enum class DocumentType : std::uint8_t { text, markdown, html, epub };

inline constexpr auto kDocumentTypeNames = std::to_array<std::string_view>({"text", "markdown", "html", "epub"});

struct DocumentOptions {
  std::optional<DocumentType> type;
  std::string encoding;
  bool notes = true;
};

inline constexpr std::tuple kDocumentFields{
    field("type", &DocumentOptions::type, rule::Choice<DocumentType>{kDocumentTypeNames},
          "Of the file; by default its extension or its first bytes decide"),
    field("encoding", &DocumentOptions::encoding, rule::Name(),
          "Of a file that is not UTF-8 and has no byte order mark, such as windows-1252"),
    field("notes", &DocumentOptions::notes, rule::Switch(), "Read a document's footnotes, after their chapter")};

// By a file's first bytes, or else its extension. Throws for a PDF and other types that are known but not read.
DocumentType document_type_of(const std::filesystem::path& name, std::string_view start);

// UTF-8 with no byte order mark, and LF at the ends of lines. A byte order mark overrules `encoding`. With neither, the
// bytes must be UTF-8. An error's message follows the file's name: "is not UTF-8 text".
std::string text_from(std::string_view bytes, const std::string& encoding);

// Opens no other file, and never the network. An error's message follows the file's name.
Document read_document(std::string_view bytes, DocumentType type, const DocumentOptions& options);

}  // namespace myna
