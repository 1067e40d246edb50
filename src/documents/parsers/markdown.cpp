#include "documents/parsers/markdown.h"

#include <cmark-gfm-core-extensions.h>
#include <cmark-gfm.h>

#include <cstdlib>
#include <memory>
#include <utility>

#include "core/error.h"
#include "documents/front_matter.h"
#include "documents/outline.h"
#include "documents/parsers/encoding.h"
#include "documents/parsers/html.h"

namespace myna {
namespace {

// Markdown may hold any HTML, so the reader of HTML gets all of it. "Unsafe" keeps those parts.
std::string to_html(std::string_view markdown) {
  constexpr int kOptions = CMARK_OPT_UNSAFE | CMARK_OPT_FOOTNOTES | CMARK_OPT_STRIKETHROUGH_DOUBLE_TILDE;
  cmark_gfm_core_extensions_ensure_registered();
  const std::unique_ptr<cmark_parser, void (*)(cmark_parser*)> parser(cmark_parser_new(kOptions), cmark_parser_free);
  for (const char* extension : {"table", "strikethrough", "tasklist"}) {
    cmark_parser_attach_syntax_extension(parser.get(), cmark_find_syntax_extension(extension));
  }
  cmark_parser_feed(parser.get(), markdown.data(), markdown.size());
  const std::unique_ptr<cmark_node, void (*)(cmark_node*)> root(cmark_parser_finish(parser.get()), cmark_node_free);
  const std::unique_ptr<char, void (*)(void*)> html(
      cmark_render_html(root.get(), kOptions, cmark_parser_get_syntax_extensions(parser.get())), std::free);
  return html.get();
}

}  // namespace

Document read_markdown(std::string_view bytes, const std::string& encoding) {
  constexpr std::size_t kMaxBytes = 8 << 20;  // Over twice War and Peace. Its tree takes many times that.
  const std::string text = decode_text(bytes, encoding);
  require(text.size() <= kMaxBytes, "has more than the limit of {} MiB of Markdown", kMaxBytes >> 20);
  std::string_view body = text;
  BookDetails details = take_front_matter(body);
  const markup::Tree tree = markup::Tree::from_html("<body>" + to_html(body));
  return divide_at_headings(std::move(details), read_page(tree.top()).blocks);
}

}  // namespace myna
