#include "documents/reader.h"

#include <algorithm>

#include "core/ascii.h"
#include "core/error.h"
#include "core/shared_library.h"
#include "documents/outline.h"
#include "documents/parser_module.h"
#include "documents/plain_text.h"
#include "text/utf8.h"

namespace myna {
namespace {

const DocumentParsers& parsers() {
  static const DocumentParsers* const loaded =
      SharedLibrary::module("documents").function<decltype(myna_document_parsers)>("myna_document_parsers")();
  return *loaded;
}

void refuse_other_types(std::string_view start) {
  struct Signature {
    std::size_t offset;
    std::string_view bytes, name;
  };
  constexpr auto kSignatures = std::to_array<Signature>({{0, "%PDF-", "a PDF"},
                                                         {0, "{\\rtf", "an RTF document"},
                                                         {0, "\xD0\xCF\x11\xE0", "a Word document"},
                                                         {60, "BOOKMOBI", "a Kindle book"}});
  for (const auto& [offset, bytes, name] : kSignatures) {
    require(!start.substr(std::min(offset, start.size())).starts_with(bytes),
            "is {}; save it as text, Markdown, HTML or EPUB", name);
  }
}

Document parse(std::string_view bytes, DocumentType type, const std::string& encoding) {
  switch (type) {
    case DocumentType::markdown: return parsers().read_markdown(bytes, encoding);
    case DocumentType::html: return parsers().read_html(bytes, encoding);
    case DocumentType::epub: return parsers().read_epub(bytes, encoding);
    default: return read_plain_text(text_from(bytes, encoding));
  }
}

}  // namespace

DocumentType document_type_of(const std::filesystem::path& name, std::string_view start) {
  refuse_other_types(start);
  const std::string extension = lower_case(name.extension().string());
  if (start.starts_with("PK\3\4") || extension == ".epub") return DocumentType::epub;
  if (extension == ".md" || extension == ".markdown") return DocumentType::markdown;
  const std::string opening = lower_case(trim(without_bom_or_crlf(start.substr(0, 256))));
  const bool is_html = extension == ".html" || extension == ".htm" || extension == ".xhtml" ||
                       opening.starts_with("<!doctype html") || opening.starts_with("<html");
  return is_html ? DocumentType::html : DocumentType::text;
}

std::string text_from(std::string_view bytes, const std::string& encoding) {
  require(bytes.size() <= kMaxDocumentTextBytes, "is larger than the limit of {} MiB", kMaxDocumentTextBytes >> 20);
  const bool needs_no_module = encoding.empty() && is_utf8_text(bytes);
  return needs_no_module ? without_bom_or_crlf(bytes) : parsers().decode_text(bytes, encoding);
}

Document read_document(std::string_view bytes, DocumentType type, const DocumentOptions& options) {
  Document document = parse(bytes, type, options.encoding);
  settle_notes(document, options.notes);
  return document;
}

}  // namespace myna
