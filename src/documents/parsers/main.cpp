#include "documents/parser_module.h"
#include "documents/parsers/encoding.h"
#include "documents/parsers/epub.h"
#include "documents/parsers/html.h"
#include "documents/parsers/markdown.h"

const myna::DocumentParsers* myna_document_parsers() {
  static constexpr myna::DocumentParsers kParsers{myna::decode_text, myna::read_markdown, myna::read_html,
                                                  myna::read_epub};
  return &kParsers;
}
