#include "text/chat/markers.h"

#include <algorithm>

namespace myna::chat {
namespace {

constexpr std::size_t npos = std::string_view::npos;
constexpr std::size_t max_marker_bytes = 64;

// Zero if `text` does not start with a marker.
std::size_t marker_size(std::string_view text) {
  if (text[0] != '<' && text[0] != '[') return 0;
  text = text.substr(0, max_marker_bytes);
  for (const std::string_view bracket : {"<|open|>", "<|close|>"}) {
    constexpr std::string_view end = "<|sep|>";
    if (!text.starts_with(bracket)) continue;
    const std::size_t size = std::find_if_not(text.begin() + bracket.size(), text.end(), is_word_byte) - text.begin();
    if (text.substr(size).starts_with(end)) return size + end.size();
  }
  const auto is_inside = [&](char c) {
    if (text.starts_with("[|")) return is_word_byte(c) || c == '|';
    if (text[0] == '[') return (c >= 'A' && c <= 'Z') || c == '_' || c == '/';
    return c != '<' && c != '>' && static_cast<unsigned char>(c) > ' ';
  };
  const std::size_t end = std::find_if_not(text.begin() + 1, text.end(), is_inside) - text.begin();
  return end > 2 && text.substr(end).starts_with(text[0] == '<' ? '>' : ']') ? end + 1 : 0;
}

template <class Atoms>
std::size_t common_size(Atoms first, const Atoms& first_end, Atoms second, const Atoms& second_end) {
  std::size_t size = 0;
  for (; first != first_end && second != second_end && *first == *second; ++first, ++second) size += first->size();
  return size;
}

}  // namespace

bool is_word_byte(char byte) {
  return (byte >= '0' && byte <= '9') || ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z') || byte == '_' ||
         (byte & 0x80) != 0;
}

bool is_marker(std::string_view atom) { return !atom.empty() && marker_size(atom) == atom.size(); }

std::vector<std::string_view> split_atoms(std::string_view text) {
  std::vector<std::string_view> atoms;
  while (!text.empty()) {
    const std::size_t word = std::ranges::find_if_not(text, is_word_byte) - text.begin();
    atoms.push_back(text.substr(0, std::max({marker_size(text), word, std::size_t{1}})));
    text.remove_prefix(atoms.back().size());
  }
  return atoms;
}

std::vector<std::string_view> find_markers(std::string_view text) {
  std::vector<std::string_view> atoms = split_atoms(text);
  std::erase_if(atoms, [](std::string_view atom) { return !is_marker(atom); });
  return atoms;
}

std::string_view through_first_marker(std::string_view text) {
  const auto markers = find_markers(text);
  return markers.empty() ? std::string_view() : std::string_view(text.begin(), markers.front().end());
}

std::string_view common_prefix(std::string_view first, std::string_view second) {
  const auto a = split_atoms(first), b = split_atoms(second);
  return first.substr(0, common_size(a.begin(), a.end(), b.begin(), b.end()));
}

std::string_view common_suffix(std::string_view first, std::string_view second) {
  const auto a = split_atoms(first), b = split_atoms(second);
  return first.substr(first.size() - common_size(a.rbegin(), a.rend(), b.rbegin(), b.rend()));
}

std::string_view strip(std::string_view text) { return strip_start(strip_end(text)); }
std::string_view strip_end(std::string_view text) { return text.substr(0, text.find_last_not_of(white_space) + 1); }

std::string_view strip_start(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(white_space), text.size()));
}

std::string_view before(std::string_view text, std::string_view part) { return text.substr(0, text.find(part)); }

std::string_view after(std::string_view text, std::string_view part) {
  const std::size_t at = text.find(part);
  return text.substr(at == npos ? text.size() : at + part.size());
}

std::string replace_all(std::string_view text, std::string_view part, std::string_view replacement) {
  std::string result;
  for (; contains(text, part); text = after(text, part)) result.append(before(text, part)).append(replacement);
  return result.append(text);
}

}  // namespace myna::chat
