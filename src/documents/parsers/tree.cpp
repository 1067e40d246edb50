#include "documents/parsers/tree.h"

#include <libxml/HTMLparser.h>
#include <libxml/parser.h>

#include <algorithm>
#include <new>

#include "core/error.h"
#include "formats/excerpt.h"
#include "text/utf8.h"

namespace myna::markup {
namespace {

constexpr std::string_view kSpaces = " \t\n\r\f";

std::string_view view_of(const xmlChar* text) { return text == nullptr ? "" : reinterpret_cast<const char*>(text); }

std::string_view local_name(const xmlChar* name) {
  const std::string_view whole = view_of(name);
  return whole.substr(whole.find(':') + 1);
}

const xmlAttr* find_attribute(Node node, std::string_view name) {
  if (name_of(node).empty()) return nullptr;
  const xmlAttr* found = node->properties;
  while (found != nullptr && local_name(found->name) != name) found = found->next;
  return found;
}

// An entity's reference has children too, but they are its declaration's.
Node first_child(Node node) { return node == nullptr || node->type == XML_ENTITY_REF_NODE ? nullptr : node->children; }

void collect(Node node, std::string_view name, std::vector<Node>& found) {
  for (Node child = first_child(node); child != nullptr; child = child->next) {
    if (child->type != XML_ELEMENT_NODE) continue;
    if (name_of(child) == name) found.push_back(child);
    collect(child, name, found);
  }
}

void append_text(Node node, std::string& text) {
  constexpr std::size_t kEnough = 1024;
  for (Node child = first_child(node); child != nullptr && text.size() < kEnough; child = child->next) {
    const std::string own = name_of(child) == "br" ? " " : own_text(child);
    for (const char byte : own.substr(0, complete_prefix_length(std::string_view(own).substr(0, kEnough)))) {
      const bool is_space = kSpaces.find(byte) != std::string_view::npos;
      if (!is_space || !text.ends_with(' ')) text += is_space ? ' ' : byte;
    }
    if (child->type == XML_ELEMENT_NODE) append_text(child, text);
  }
}

// One of HTML's, or a short text that the page declares. An external entity is not loaded, and so has no text.
std::string entity_text(Node reference) {
  constexpr std::size_t kLongestEntity = 100;
  if (const htmlEntityDesc* known = htmlEntityLookup(reference->name)) return to_utf8(char32_t{known->value});
  Node text = reference->children == nullptr ? nullptr : reference->children->children;
  if (text == nullptr) return "";
  require(text->type == XML_TEXT_NODE && text->next == nullptr && view_of(text->content).size() <= kLongestEntity,
          "has an entity, {}, that is more than {} bytes of plain text", excerpt(view_of(reference->name)),
          kLongestEntity);
  return std::string(view_of(text->content));
}

int checked_size(std::string_view text) {
  require(text.size() <= kMaxPageBytes, "has more than the limit of {} MiB of markup", kMaxPageBytes >> 20);
  return static_cast<int>(text.size());
}

}  // namespace

Tree Tree::from_html(std::string_view text) {
  constexpr int kOptions =
      HTML_PARSE_RECOVER | HTML_PARSE_NONET | HTML_PARSE_NOERROR | HTML_PARSE_NOWARNING | HTML_PARSE_IGNORE_ENC;
  const std::unique_ptr<htmlParserCtxt, void (*)(htmlParserCtxt*)> parser(htmlNewParserCtxt(), htmlFreeParserCtxt);
  if (!parser) throw std::bad_alloc();
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): it is given the size too.
  Tree tree(htmlCtxtReadMemory(parser.get(), text.data(), checked_size(text), nullptr, "UTF-8", kOptions));
  // At one of its limits the parser stops listening, and returns the part that it has read.
  require(parser->disableSAX == 0, "has elements nested more than 256 deep, or 10 MB of text in one");
  return tree;
}

Tree Tree::from_xml(std::string_view text) {
  constexpr int kOptions = XML_PARSE_NONET | XML_PARSE_NOERROR | XML_PARSE_NOWARNING | XML_PARSE_IGNORE_ENC;
  text = trim(text);
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): it is given the size too.
  xmlDoc* document = xmlReadMemory(text.data(), checked_size(text), nullptr, "UTF-8", kOptions);
  return document != nullptr ? Tree(document) : from_html(text);
}

std::string_view name_of(Node node) {
  return node != nullptr && node->type == XML_ELEMENT_NODE ? local_name(node->name) : "";
}

std::string_view attribute(Node node, std::string_view name) {
  const xmlAttr* found = find_attribute(node, name);
  const bool has_text = found != nullptr && found->children != nullptr && found->children->type == XML_TEXT_NODE;
  return has_text ? view_of(found->children->content) : "";
}

bool has_attribute(Node node, std::string_view name) { return find_attribute(node, name) != nullptr; }

std::vector<Node> find_all(Node node, std::string_view name) {
  std::vector<Node> found;
  collect(node, name, found);
  return found;
}

Node find_first(Node node, std::string_view name) {
  for (Node child = first_child(node); child != nullptr; child = child->next) {
    if (child->type != XML_ELEMENT_NODE) continue;
    if (Node found = name_of(child) == name ? child : find_first(child, name)) return found;
  }
  return nullptr;
}

std::string own_text(Node node) {
  if (node == nullptr) return "";
  if (node->type == XML_ENTITY_REF_NODE) return valid_utf8(entity_text(node));
  return node->type == XML_TEXT_NODE || node->type == XML_CDATA_SECTION_NODE ? valid_utf8(view_of(node->content)) : "";
}

std::string text_in(Node node) {
  std::string text;
  append_text(node, text);
  return std::string(trim(text));
}

}  // namespace myna::markup
