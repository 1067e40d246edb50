#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace myna::reading {

// A tag of HTML or SSML.
struct Tag {
  // `text` runs from < to >. Gives nothing for what only looks like a tag, such as "<int>" or "<b and c>".
  static std::optional<Tag> parse(std::string_view text);

  std::string attribute(const std::string& key) const;  // Empty if it has none of that name.

  std::string name;                    // In lower case, like the attributes' names.
  bool opens = false, closes = false;  // "<break/>" does both.
  std::map<std::string, std::string> attributes;
};

// Elements that part one paragraph from the next.
bool is_block(std::string_view name);

}  // namespace myna::reading
