#include "text/jinja/text.h"

#include <utf8proc.h>

#include <algorithm>
#include <cstring>

#include "text/unicode_category.h"

namespace myna::jinja {

Text& Text::append(std::string_view bytes, bool from_user) {
  allocation_.resize(size() + bytes.size() + user_ranges_.size() * sizeof(ByteRange));
  if (from_user) mark({size(), size() + bytes.size()});
  bytes_ += bytes;
  return *this;
}

Text& Text::append(const Text& other, std::size_t begin, std::size_t end) {
  end = std::min(end, other.size());
  if (begin >= end) return *this;
  auto range = std::ranges::upper_bound(other.user_ranges_, begin, {}, &ByteRange::end);
  for (; range != other.user_ranges_.end() && range->begin < end; ++range) {
    mark({size() + std::max(range->begin, begin) - begin, size() + std::min(range->end, end) - begin});
  }
  return append(other.view().substr(begin, end - begin));
}

Text Text::slice(std::size_t begin, std::size_t end) const {
  Text part;
  part.append(*this, begin, end);
  return part;
}

Text& Text::append_replacing(const Text& other, const Replacer& replace) {
  Budget::spend_on_decoding(other.size());
  std::size_t copied = 0;
  for (std::size_t offset = 0; offset < other.size();) {
    const Character character = first_character(other.view().substr(offset));
    if (const auto replacement = replace(character.code)) {
      Budget::spend(1);
      append(other, copied, offset).append(*replacement, other.is_from_user(offset));
      copied = offset + character.size;
    }
    offset += character.size;
  }
  return append(other, copied);
}

void Text::mark(ByteRange range) {
  if (range.begin == range.end) return;
  if (!user_ranges_.empty() && user_ranges_.back().end == range.begin) {
    user_ranges_.back().end = range.end;
  } else {
    user_ranges_.push_back(range);
  }
}

bool Text::is_from_user(std::size_t offset) const {
  const auto range = std::ranges::upper_bound(user_ranges_, offset, {}, &ByteRange::end);
  return range != user_ranges_.end() && range->begin <= offset;
}

Character first_character(std::string_view text) {
  utf8proc_int32_t code = 0;
  const auto size = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &code);
  return size > 0 ? Character{static_cast<char32_t>(code), static_cast<std::size_t>(size)} : Character{U'\uFFFD', 1};
}

Character last_character(std::string_view text) {
  for (std::size_t size = 1; size <= std::min<std::size_t>(4, text.size()); ++size) {
    const Character character = first_character(text.substr(text.size() - size));
    if (character.size == size && (size > 1 || character.code < 0x80)) return character;
  }
  return {U'\uFFFD', 1};
}

std::vector<std::size_t> character_offsets(std::string_view text) {
  Budget::spend_on_decoding(text.size());
  std::vector<std::size_t> offsets = {0};
  while (offsets.back() < text.size()) {
    offsets.push_back(offsets.back() + first_character(text.substr(offsets.back())).size);
  }
  return offsets;
}

bool is_space(char32_t code) {
  if (code < 0x80) return (code >= '\t' && code <= '\r') || (code >= 0x1C && code <= ' ');
  const auto category = unicode_category(code);
  return code == 0x85 || (category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_ZP);
}

std::size_t count_leading(std::string_view text, const std::function<bool(char32_t)>& matches) {
  std::size_t count = 0;
  while (count < text.size()) {
    const Character character = first_character(text.substr(count));
    if (!matches(character.code)) break;
    count += character.size;
  }
  Budget::spend_on_decoding(count);
  return count;
}

std::size_t count_trailing(std::string_view text, const std::function<bool(char32_t)>& matches) {
  std::size_t count = 0;
  while (count < text.size()) {
    const Character character = last_character(text.substr(0, text.size() - count));
    if (!matches(character.code)) break;
    count += character.size;
  }
  Budget::spend_on_decoding(count);
  return count;
}

std::size_t search(std::string_view text, std::string_view wanted, std::size_t from) {
  if (from > text.size()) return Text::npos;
  if (wanted.empty()) return from;
  if (wanted.size() > text.size() - from) return Text::npos;
  const auto* found =
      static_cast<const char*>(memmem(text.data() + from, text.size() - from, wanted.data(), wanted.size()));
  const std::size_t stop = found != nullptr ? found - text.data() : text.size();
  Budget::spend_on_search(stop - from + wanted.size());
  return found != nullptr ? stop : Text::npos;
}

}  // namespace myna::jinja
