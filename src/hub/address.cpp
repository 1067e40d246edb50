#include "hub/address.h"

#include <algorithm>
#include <filesystem>

namespace myna {
namespace {

constexpr auto kAbsent = std::string_view::npos;

bool is_control(unsigned char letter) { return letter < ' ' || letter == 0x7F; }

bool is_hex(std::string_view text) { return text.find_first_not_of("0123456789abcdef") == kAbsent; }

// The hub's rule for an owner or a repository. "--" is what separates the two in the cache.
bool is_hub_word(std::string_view word) {
  constexpr std::string_view kAllowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-";
  const auto may_be_at_edge = [](char letter) { return letter != '.' && letter != '-'; };
  return !word.empty() && word.size() <= 96 && word.find_first_not_of(kAllowed) == kAbsent &&
         may_be_at_edge(word.front()) && may_be_at_edge(word.back()) && word.find("--") == kAbsent &&
         word.find("..") == kAbsent;
}

// Moves what follows `position` out of `text` into `part`. False if that is there but is no path.
bool split_off(std::string_view& text, std::size_t position, std::string& part) {
  if (position == kAbsent) return true;
  part = text.substr(position + 1);
  text = text.substr(0, position);
  return is_inner_path(part);
}

}  // namespace

bool is_repository(std::string_view text) {
  const std::size_t slash = text.find('/');
  return slash != kAbsent && is_hub_word(text.substr(0, slash)) && is_hub_word(text.substr(slash + 1));
}

bool is_inner_path(std::string_view text) {
  const auto is_name = [](const std::filesystem::path& part) {
    return !part.empty() && part != "." && part != ".." && part != "/";
  };
  return !text.empty() && text.size() <= 1024 && text.find("//") == kAbsent && std::ranges::none_of(text, is_control) &&
         std::ranges::all_of(std::filesystem::path(text), is_name);
}

bool is_sha1(std::string_view text) { return text.size() == 40 && is_hex(text); }
bool is_sha256(std::string_view text) { return text.size() == 64 && is_hex(text); }

std::optional<Address> Address::parse(std::string_view text) {
  Address address;
  const bool has_marks = text.find_first_of(":@") != kAbsent;
  const std::size_t before_file = has_marks ? text.find(':') : text.find('/', text.find('/') + 1);
  if (!split_off(text, before_file, address.file) || !split_off(text, text.find('@'), address.revision) ||
      !is_repository(text)) {
    return std::nullopt;
  }
  address.repository = text;
  return address;
}

std::string Address::text() const {
  return repository + (revision.empty() ? "" : "@" + revision) + (file.empty() ? "" : ":" + file);
}

std::string printable(std::string_view text) {
  std::string line(text.substr(0, 300));
  std::ranges::replace_if(line, is_control, '?');
  return line;
}

}  // namespace myna
