#pragma once

#include <libxml/tree.h>

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

// HTML and XML as libxml2 parses them. Names are compared without their prefixes. No DTD or external entity is loaded.
namespace myna::markup {

inline constexpr std::size_t kMaxPageBytes = 32 << 20;

using Node = const xmlNode*;

class Tree {
 public:
  // Both take UTF-8. XML that is not well formed is read as HTML, which is what e-book readers do with it.
  static Tree from_html(std::string_view text);
  static Tree from_xml(std::string_view text);

  Node top() const { return reinterpret_cast<Node>(document_.get()); }  // The parent of the outermost elements.

 private:
  explicit Tree(xmlDoc* document) : document_(document, xmlFreeDoc) {}

  std::unique_ptr<xmlDoc, void (*)(xmlDoc*)> document_;
};

std::string_view name_of(Node node);                           // Empty unless it is an element.
std::string_view attribute(Node node, std::string_view name);  // Empty if it has none.
bool has_attribute(Node node, std::string_view name);

// The elements of a name below `node`, in order. The first is null if there is none, and a null node has none.
std::vector<Node> find_all(Node node, std::string_view name);
Node find_first(Node node, std::string_view name);

std::string own_text(Node node);  // Of a text or an entity's reference. Empty for any other node.
std::string text_in(Node node);   // Up to about a kilobyte of the text below it, with single spaces.

}  // namespace myna::markup
