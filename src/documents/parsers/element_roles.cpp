#include "documents/parsers/element_roles.h"

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include "core/ascii.h"
#include "text/lists.h"
#include "text/utf8.h"

namespace myna::markup {
namespace {

constexpr auto kRolesByName = std::to_array<std::pair<ElementRole, std::string_view>>({
    {ElementRole::block,
     "p div address article aside blockquote body caption center details dl dt fieldset figcaption figure footer form "
     "header hgroup legend main menu ol section summary table ul"},
    {ElementRole::heading, "h1 h2 h3 h4 h5 h6"},
    {ElementRole::item, "li dd tr"},
    {ElementRole::cell, "td th"},
    {ElementRole::preformatted, "pre"},
    {ElementRole::line_break, "br"},
    {ElementRole::rule, "hr"},
    {ElementRole::superscript, "sup"},
    {ElementRole::image, "img"},
    {ElementRole::formula, "mfrac msqrt msub msup"},
    {ElementRole::input, "input"},
    {ElementRole::unread,
     "annotation annotation-xml audio button canvas del dialog iframe nav noscript rp rt s script select strike style "
     "svg template textarea title video"},
});

bool has_any_word(std::string_view list, std::string_view words) {
  return !list.empty() &&
         std::ranges::any_of(split(words, ' '), [list](const std::string& word) { return has_word(list, word); });
}

bool is_hidden(Node element) {
  std::string style = lower_case(attribute(element, "style"));
  std::erase(style, ' ');
  return has_attribute(element, "hidden") || attribute(element, "aria-hidden") == "true" ||
         style.find("display:none") != std::string::npos || style.find("visibility:hidden") != std::string::npos;
}

// The classes are those of cmark, Pandoc, Sphinx, Wikipedia and Project Gutenberg.
bool is_apparatus(Node element) {
  return has_any_word(attribute(element, "type"), "noteref backlink pagebreak toc landmarks page-list") ||
         has_any_word(attribute(element, "role"), "doc-noteref doc-backlink doc-pagebreak doc-toc navigation") ||
         has_any_word(attribute(element, "class"),
                      "footnote-ref footnote-backref footnote-back footnote-reference headerlink mw-editsection "
                      "mw-cite-backlink fnanchor pagenum pageno");
}

bool is_note(Node element) {
  return has_any_word(attribute(element, "type"), "footnote footnotes endnote endnotes rearnote rearnotes note") ||
         has_any_word(attribute(element, "role"), "doc-footnote doc-endnote doc-endnotes") ||
         has_any_word(attribute(element, "class"), "footnote footnotes");
}

bool is_link_to_anchor(Node element) {
  return name_of(element) == "a" && attribute(element, "href").find('#') != std::string_view::npos;
}

// A short link to an anchor that is raised or looks like a note's sign.
bool is_note_mark(Node element) {
  constexpr std::size_t kLongestMark = 12;
  if (name_of(element) == "sup") {
    return text_in(element).size() <= kLongestMark && is_link_to_anchor(find_first(element, "a"));
  }
  if (!is_link_to_anchor(element)) return false;
  const std::string text = text_in(element);
  return is_note_sign(text) || (text.size() <= kLongestMark && text == text_in(find_first(element, "sup")));
}

}  // namespace

bool is_note_sign(std::string_view text) {
  constexpr std::size_t kLongestSign = 6;
  const bool is_bracketed =
      (text.starts_with('[') && text.ends_with(']')) || (text.starts_with('(') && text.ends_with(')'));
  return is_bracketed ? text.size() <= kLongestSign
                      : !text.empty() && code_points(text).find_first_not_of(U"*†‡§↩\uFE0E") == std::u32string::npos;
}

ElementRole role_of(Node element) {
  const auto* named = std::ranges::find_if(
      kRolesByName, [name = name_of(element)](const auto& entry) { return has_word(entry.second, name); });
  const ElementRole role = named == kRolesByName.end() ? ElementRole::phrase : named->first;
  if (role == ElementRole::unread || is_apparatus(element) || is_note_mark(element)) return ElementRole::unread;
  // A note that a reader shows only on request is often hidden.
  if ((role == ElementRole::block || role == ElementRole::item) && is_note(element)) return ElementRole::note;
  return is_hidden(element) ? ElementRole::unread : role;
}

}  // namespace myna::markup
