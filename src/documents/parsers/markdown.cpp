#include "documents/parsers/markdown.h"

#include <cmark-gfm-core-extensions.h>
#include <cmark-gfm.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <memory>
#include <utility>

#include "core/ascii.h"
#include "core/error.h"
#include "documents/front_matter.h"
#include "documents/outline.h"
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

// A tag that is never closed is only mentioned, as in "a <script> tag" or "List<String>". As a tag it would be lost,
// and might hide all the text after it.
std::string with_mentions_escaped(const std::string& html) {
  constexpr std::size_t kLongestName = 32;
  const auto name_at = [&](std::size_t start) {
    const std::string_view rest = std::string_view(html).substr(start, kLongestName);
    const std::size_t end = rest.find_first_of("<> \n");
    return end != std::string::npos && rest[end] == '>' ? lower_case(rest.substr(0, end)) : "";
  };
  std::map<std::string, std::size_t> last_ends;
  for (std::size_t at = 0; (at = html.find("</", at)) != std::string::npos; ++at) last_ends[name_at(at + 2)] = at;

  std::string escaped;
  for (std::size_t at = 0; at < html.size(); ++at) {
    const std::string name = html[at] == '<' ? name_at(at + 1) : "";
    const bool needs_end = !name.empty() && name[0] >= 'a' && name[0] <= 'z' && !name.ends_with('/') &&
                           !has_word("br dd dt hr li p td th tr wbr", name);
    const bool is_mention = needs_end && (!last_ends.contains(name) || last_ends[name] < at);
    is_mention ? escaped += "&lt;" : escaped += html[at];
  }
  return escaped;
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
