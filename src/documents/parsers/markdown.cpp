#include "documents/parsers/markdown.h"

#include <cmark-gfm-core-extensions.h>
#include <cmark-gfm.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <utility>

#include "core/ascii.h"
#include "core/error.h"
#include "documents/front_matter.h"
#include "documents/outline.h"
#include "documents/parsers/element_roles.h"
#include "documents/parsers/encoding.h"
#include "documents/parsers/html.h"
#include "text/lists.h"

namespace myna {
namespace {

// cmark-gfm fills out every row of a table to its header's width, and takes quadratic time over open brackets.
void require_modest(std::string_view markdown) {
  constexpr std::size_t kMostCells = 1 << 20, kMostOpenBrackets = 1000;
  std::size_t cells = 0, widest = 0, open_brackets = 0;  // The last two count since the last blank line.
  for (const std::string& line : split(markdown, '\n')) {
    if (line.find_first_not_of(" \t") == std::string::npos) widest = open_brackets = 0;
    widest = std::max<std::size_t>(widest, std::ranges::count(line, '|'));
    cells += widest;
    for (const char byte : line) {
      if (byte == ']' && open_brackets > 0) --open_brackets;
      open_brackets += byte == '[' ? 1 : 0;
      require(open_brackets <= kMostOpenBrackets, "has brackets nested more than {} deep", kMostOpenBrackets);
    }
  }
  require(cells <= kMostCells, "has more than the limit of {} cells in its tables", kMostCells);
}

// A tag that prose only mentions, as in "use a <script> tag", would hide all the text after it.
std::string with_mentions_escaped(std::string html) {
  for (const std::string& name : split(markup::kUnreadElements, ' ')) {
    const std::string plain = lower_case(html);
    const std::size_t last_end = plain.rfind("</" + name + '>');
    std::size_t from = last_end == std::string::npos ? 0 : last_end;
    std::string escaped = html.substr(0, from);
    for (std::size_t at = 0; (at = plain.find('<' + name + '>', from)) != std::string::npos; from = at + 1) {
      escaped.append(html, from, at - from).append("&lt;");
    }
    html = escaped.append(html, from);
  }
  return html;
}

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
  require_modest(body);
  const markup::Tree tree = markup::Tree::from_html("<body>" + with_mentions_escaped(to_html(body)));
  return divide_at_headings(std::move(details), read_page(tree.top()).blocks);
}

}  // namespace myna
