#include "documents/parsers/html.h"

#include <algorithm>
#include <charconv>
#include <optional>
#include <ranges>
#include <utility>

#include "core/ascii.h"
#include "core/error.h"
#include "documents/outline.h"
#include "documents/parsers/element_roles.h"
#include "documents/parsers/encoding.h"
#include "text/characters.h"
#include "text/lists.h"
#include "text/superscripts.h"
#include "text/utf8.h"

namespace myna {
namespace {

using namespace markup;
using Kind = TextBlock::Kind;

// Whether a raised number after `text` is a power, as in 10⁶, x² and km², rather than a footnote's mark.
bool takes_power(std::string_view text) {
  constexpr std::size_t kLookBack = 16, kLongestBase = 3;
  const std::u32string end = code_points(text.substr(text.size() - std::min(text.size(), kLookBack)));
  const auto start = std::ranges::find_if_not(end | std::views::reverse, characters::is_alphanumeric).base();
  const std::u32string base(start, end.end());
  if (base.empty()) return text.ends_with(')');
  if (std::ranges::any_of(base, characters::is_number)) return base.size() <= kLongestBase;
  return base.size() == 1 || has_word("mm cm dm km ft yd mi mc sin cos tan log sec", to_utf8(base));
}

bool is_only_element(Node element) {
  auto* own = const_cast<xmlNode*>(element);  // libxml2 only reads it.
  return xmlPreviousElementSibling(own) == nullptr && xmlNextElementSibling(own) == nullptr;
}

std::string item_label(Node list, int number) {
  const bool is_lettered = lower_case(attribute(list, "type")) == "a" && number >= 1 && number <= 26;
  return is_lettered ? fmt::format("{:c}. ", 'A' + number - 1) : fmt::format("{}. ", number);
}

// As "$19" does.
bool ends_in_price(std::string_view text) {
  const std::string_view before = text.substr(0, text.find_last_not_of("0123456789,") + 1);
  return before.size() < text.size() && (before.ends_with('$') || before.ends_with("£") || before.ends_with("€"));
}

class PageReader {
 public:
  PageText read(Node top) {
    read_children(top);
    end_block();
    place_anchors();
    return std::move(page_);
  }

 private:
  // What the enclosing elements say of the text.
  struct Context {
    Kind kind = Kind::paragraph;
    int level = 0;
    bool is_preformatted = false;
    bool is_in_cell = false;
  };

  void read_children(Node parent) {
    const bool is_reversed = name_of(parent) == "ol" && has_attribute(parent, "reversed");
    // Of an ordered list's next item.
    int number = is_reversed ? static_cast<int>(xmlChildElementCount(const_cast<xmlNode*>(parent))) : 1;
    const std::string_view start = attribute(parent, "start").substr(0, 6);
    std::from_chars(start.data(), start.data() + start.size(), number);
    for (Node node = parent == nullptr ? nullptr : parent->children; node != nullptr; node = node->next) {
      if (name_of(node).empty()) {
        add_text(own_text(node));
        continue;
      }
      const bool is_numbered = name_of(parent) == "ol" && name_of(node) == "li";
      if (is_numbered) list_number_ = item_label(parent, std::exchange(number, number + (is_reversed ? -1 : 1)));
      read_element(node);
      if (is_numbered) list_number_.clear();
    }
  }

  void read_element(Node element) {
    for (const std::string_view key : {"id", "name"}) {
      if (has_attribute(element, key)) open_anchors_.emplace_back(attribute(element, key));
    }
    Context inner = context_;
    const ElementRole role = role_of(element);
    switch (role) {
      case ElementRole::unread: return;
      case ElementRole::phrase: return read_phrase(element);
      case ElementRole::formula: return read_formula(element);
      case ElementRole::input:
        if (attribute(element, "type") == "checkbox") add_text(has_attribute(element, "checked") ? "[x] " : "[ ] ");
        return;
      case ElementRole::line_break: return break_line();
      case ElementRole::superscript: return read_superscript(element);
      case ElementRole::image: return read_image(element);
      case ElementRole::cell: return read_cell(element);
      case ElementRole::rule: end_block(); return page_.blocks.push_back({.kind = Kind::rule});
      case ElementRole::block:
        // A cell's only paragraph is a part of its row.
        if (context_.is_in_cell && is_only_element(element)) return read_children(element);
        break;
      case ElementRole::heading: inner = {.kind = Kind::heading, .level = name_of(element).back() - '0'}; break;
      case ElementRole::item: inner = {.kind = Kind::item}; break;
      case ElementRole::note: inner = {.kind = Kind::note}; break;
      case ElementRole::preformatted: inner.is_preformatted = true; break;
    }
    inner.is_in_cell = false;
    if (context_.kind == Kind::note) inner = {.kind = Kind::note, .is_preformatted = inner.is_preformatted};
    // A block within a heading is another line of it.
    if (context_.kind == Kind::heading && role == ElementRole::block && name_of(element) != "p") {
      break_line();
      read_children(element);
      return break_line();
    }
    if (inner.kind == Kind::heading && role != ElementRole::heading) inner = {};  // The heading was never closed.
    end_block();
    const Context outer = std::exchange(context_, inner);
    read_children(element);
    end_block();
    context_ = outer;
  }

  // Markdown takes the signs of "2*3*4" for emphasis, and without them it would be one number.
  void read_phrase(Node element) {
    const bool follows_digit =
        name_of(element) == "em" && gap_.empty() && !text_.empty() && characters::is_ascii_digit(text_.back());
    const bool is_factor = follows_digit && characters::is_ascii_digit(text_in(element)[0]);
    if (is_factor) add_text("*");
    read_children(element);
    if (is_factor && characters::is_ascii_digit(own_text(element->next)[0])) add_text("*");
  }

  // In the signs of plain text.
  void read_formula(Node element) {
    const std::string_view name = name_of(element);
    const std::string_view between = name == "mfrac" ? "/" : name == "msup" ? "^" : name == "msub" ? " " : "";
    if (name != "msup" && name != "msub") add_text(name == "msqrt" ? " √" : " ");
    bool is_first = true;
    for (Node part = element->children; part != nullptr; part = part->next) {
      if (name_of(part).empty()) continue;
      if (!std::exchange(is_first, false)) add_text(between);
      read_element(part);
    }
  }

  void read_cell(Node cell) {
    if (!text_.empty()) gap_ = std::string_view(".,:;!?").find(text_.back()) == std::string_view::npos ? ", " : " ";
    const bool was_in_cell = std::exchange(context_.is_in_cell, true);
    read_children(cell);
    context_.is_in_cell = was_in_cell;
  }

  void read_superscript(Node element) {
    const std::string text = text_in(element), after = own_text(element->next);
    if (is_note_sign(text)) return;
    const std::optional<std::string> power = raised(text);
    if (after.starts_with('/') || after.starts_with("⁄")) return add_text(" " + text);  // A fraction's numerator.
    const bool follows_base = gap_.empty() && takes_power(text_);
    if (power && text.size() == 2 && gap_.empty() && ends_in_price(text_)) return add_text("." + text);  // Its cents.
    const bool is_signed = power && (power->starts_with("⁻") || power->starts_with("⁺"));  // No note's mark is.
    if (power) return add_text(follows_base || is_signed ? *power : "");
    if (text.find_first_not_of("0123456789, ") == std::string::npos) return;  // The marks of several notes.
    const bool is_suffix = has_word("st nd rd th d e er re ère ème me lle r rs o a", lower_case(text));
    if (follows_base && !is_suffix) add_text("^");
    read_children(element);
  }

  // A picture's description is not read, but a decorated initial is a part of its word.
  void read_image(Node image) {
    const std::string_view description = attribute(image, "alt");
    if (text_.empty() && count_characters(description) == 1) add_text(valid_utf8(description));
  }

  // One break only wraps a line, except in a heading. Two end a paragraph.
  void break_line() {
    if (context_.kind == Kind::heading) {
      gap_ = "\n\n";
    } else if (gap_ == "\n") {
      end_block();
    } else {
      gap_ = "\n";
    }
  }

  void add_text(std::string_view text) {
    bytes_ += text.size();
    require(bytes_ <= kMaxDocumentTextBytes, "has more than the limit of {} MiB of text", kMaxDocumentTextBytes >> 20);
    for (const char byte : text) {
      if (byte == '\n' && context_.is_preformatted) {
        break_line();
      } else if (byte == ' ' || (byte >= '\t' && byte <= '\r')) {
        if (gap_.empty()) gap_ = " ";
      } else {
        if (!open_anchors_.empty()) place_anchors();
        text_.append(text_.empty() ? std::exchange(list_number_, {}) : std::string(gap_)).push_back(byte);
        gap_ = {};
      }
    }
  }

  void place_anchors() {
    for (std::string& id : std::exchange(open_anchors_, {})) page_.anchors.emplace(std::move(id), page_.blocks.size());
  }

  void end_block() {
    if (!trim(text_).empty()) page_.blocks.push_back({context_.kind, std::string(trim(text_)), context_.level});
    text_.clear();
    gap_ = {};
  }

  PageText page_;
  Context context_;
  std::string text_;                       // Of the open block.
  std::string_view gap_;                   // What parts it from any more text.
  std::string list_number_;                // Goes before the next block's text.
  std::vector<std::string> open_anchors_;  // No text has followed these yet.
  std::size_t bytes_ = 0;
};

}  // namespace

PageText read_page(Node top) { return PageReader().read(top); }

Document read_html(std::string_view bytes, const std::string& encoding) {
  const std::string text = decode_markup(bytes, encoding);
  const Tree tree = text.starts_with("<?xml") ? Tree::from_xml(text) : Tree::from_html(text);
  Node head = find_first(tree.top(), "head"), main = find_first(tree.top(), "main");
  BookDetails details{.title = title_from(text_in(find_first(head, "title")))};
  for (Node meta : find_all(head, "meta")) {
    if (has_word("author dc.creator", lower_case(attribute(meta, "name")))) {
      details.author = title_from(valid_utf8(attribute(meta, "content")));
    }
  }
  return divide_at_headings(std::move(details), read_page(main != nullptr ? main : tree.top()).blocks);
}

}  // namespace myna
