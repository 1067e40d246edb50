#pragma once

#include <cstdint>
#include <string_view>

#include "documents/parsers/tree.h"

// What an element of HTML means to a listener, by its name, its EPUB type, its ARIA role and its usual classes.
namespace myna::markup {

enum class ElementRole : std::uint8_t {
  phrase,  // Its text runs on with that around it.
  unread,  // A script, something hidden, a page number, a footnote's mark, a table of contents and the like.
  block,
  heading,
  item,
  cell,
  note,
  preformatted,
  line_break,
  rule,
  superscript,
  image,
  formula,  // A part of MathML whose layout has a meaning.
  input,
};

ElementRole role_of(Node element);

// Whether `text` looks like "[12]", "(3)", "*" or "†".
bool is_note_sign(std::string_view text);

}  // namespace myna::markup
