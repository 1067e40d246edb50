#include "text/lists.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ranges>

namespace myna {

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  for (const auto part : std::views::split(text, separator)) parts.emplace_back(part.begin(), part.end());
  return parts;
}

bool has_word(std::string_view list, std::string_view word) {
  if (word.empty()) return false;
  const auto is_gap = [&](std::size_t at) {
    return at == list.size() || list[at] == ' ' || (list[at] >= '\t' && list[at] <= '\r');
  };
  for (std::size_t at = list.find(word); at != std::string_view::npos; at = list.find(word, at + 1)) {
    if ((at == 0 || is_gap(at - 1)) && is_gap(at + word.size())) return true;
  }
  return false;
}

std::string alternatives(std::span<const std::string_view> names) {
  if (names.size() == 1) return std::string(names.front());
  return fmt::format("{} or {}", fmt::join(names.first(names.size() - 1), ", "), names.back());
}

}  // namespace myna
