#include "documents/front_matter.h"

#include <algorithm>
#include <string>

#include "core/ascii.h"
#include "documents/outline.h"
#include "text/lists.h"
#include "text/utf8.h"

namespace myna {
namespace {

constexpr auto kAbsent = std::string_view::npos;

std::string_view without_enclosing(std::string_view value, char open, char close) {
  const bool is_enclosed = value.size() > 1 && value.front() == open && value.back() == close;
  return is_enclosed ? value.substr(1, value.size() - 2) : value;
}

// Adds a value, or each value of a list in brackets, to those before it.
void add_values(std::string& values, std::string_view text) {
  const std::string_view list = without_enclosing(text, '[', ']');
  for (const std::string& item : list == text ? std::vector{std::string(text)} : split(list, ',')) {
    const std::string_view value = without_enclosing(without_enclosing(trim(item), '"', '"'), '\'', '\'');
    if (value.find_first_not_of("|>-") == kAbsent) continue;  // YAML's mark that the value is on the next lines.
    values.append(values.empty() ? "" : ", ").append(value);
  }
}

// The word before a colon or an equals sign that starts the line, or else nothing.
std::string key_of(std::string_view line) {
  const std::size_t end = line.find_first_of(":=");
  const std::string_view key = trim(line.substr(0, end));
  return end == kAbsent || line.starts_with(' ') || key.find(' ') != kAbsent ? "" : lower_case(key);
}

}  // namespace

BookDetails details_in(std::string_view lines) {
  BookDetails details;
  std::string* open = nullptr;  // The field that an indented line or a list's item goes on with.
  for (const std::string& line : split(lines, '\n')) {
    std::string_view value = trim(line);
    if (line.starts_with(' ') || line.starts_with("- ")) {
      if (value.starts_with("- ")) value.remove_prefix(2);
      if (value.starts_with("name:")) value.remove_prefix(5);
      if (!key_of(value).empty()) continue;
    } else {
      const std::string key = key_of(line);
      open = key == "title" ? &details.title : key == "author" || key == "authors" ? &details.author : nullptr;
      value.remove_prefix(value.find_first_of(":=") + 1);
    }
    if (open != nullptr) add_values(*open, trim(value));
  }
  return {.title = title_from(details.title), .author = title_from(details.author)};
}

BookDetails take_front_matter(std::string_view& text) {
  std::string_view rest = text;
  const auto take_line = [&rest] {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(rest.size(), line.size() + 1));
    return line;
  };
  rest.remove_prefix(std::min(rest.size(), rest.find_first_not_of('\n')));
  const std::string_view fence = trim(take_line());
  if (fence != "---" && fence != "+++") return {};

  // "---" is also a rule, so the first line that is not a comment must name a field, and the end must come soon.
  constexpr std::size_t kMostBytes = 1 << 14;
  const std::string_view fields = rest;
  for (bool has_field = false; !rest.empty() && fields.size() - rest.size() <= kMostBytes;) {
    const std::size_t length = fields.size() - rest.size();
    const std::string_view line = take_line();
    if (has_field && (trim(line) == fence || trim(line) == "...")) {
      text = rest;
      return details_in(fields.substr(0, length));
    }
    has_field |= !key_of(line).empty();
    if (!has_field && !line.starts_with('#')) break;
  }
  return {};
}

}  // namespace myna
