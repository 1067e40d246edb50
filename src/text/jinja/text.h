#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "text/byte_range.h"
#include "text/jinja/budget.h"

namespace myna::jinja {

// A string that remembers which of its bytes came from users.
class Text {
 public:
  static constexpr std::size_t npos = std::string_view::npos;

  Text() = default;
  explicit Text(std::string_view bytes, bool from_user = false) { append(bytes, from_user); }

  std::string_view view() const { return bytes_; }
  std::size_t size() const { return bytes_.size(); }
  bool empty() const { return bytes_.empty(); }
  const std::vector<ByteRange>& user_ranges() const { return user_ranges_; }

  Text& append(std::string_view bytes, bool from_user = false);
  Text& append(const Text& other, std::size_t begin = 0, std::size_t end = npos);
  Text slice(std::size_t begin, std::size_t end = npos) const;

  // Appends `other`, with each character for which `replace` gives something replaced by that.
  using Replacer = std::function<std::optional<std::string>(char32_t)>;
  Text& append_replacing(const Text& other, const Replacer& replace);

 private:
  void mark(ByteRange range);
  bool is_from_user(std::size_t offset) const;

  std::string bytes_;
  std::vector<ByteRange> user_ranges_;
  Allocation allocation_;
};

struct Character {
  char32_t code = 0;  // U+FFFD for a byte that is not UTF-8.
  std::size_t size = 1;
};

Character first_character(std::string_view text);
Character last_character(std::string_view text);

// Where each character begins, and then the text's size.
std::vector<std::size_t> character_offsets(std::string_view text);

// As Python's str.isspace.
bool is_space(char32_t code);

// The bytes at each end of `text` whose characters satisfy `matches`.
std::size_t count_leading(std::string_view text, const std::function<bool(char32_t)>& matches = is_space);
std::size_t count_trailing(std::string_view text, const std::function<bool(char32_t)>& matches = is_space);

// As string_view::find, but in linear time whatever the text.
std::size_t search(std::string_view text, std::string_view wanted, std::size_t from = 0);

}  // namespace myna::jinja
