#include "asr/edits/glossary_file.h"

#include <algorithm>
#include <array>
#include <optional>

#include "asr/output/fields.h"
#include "core/ascii.h"
#include "core/error.h"
#include "formats/excerpt.h"
#include "text/lists.h"
#include "text/utf8.h"

namespace myna {
namespace {

constexpr std::size_t kMaxBytes = 4 << 20;
constexpr std::size_t kMaxCellBytes = 256;

// Those that are least likely to be part of a phrase come first.
constexpr auto kSeparators = std::to_array<std::string_view>({"\t", "=>", "->", "→", ";", ",", "="});

struct Line {
  std::string_view text;
  std::size_t number;
};

// Takes a cell in double quotes off `rest`. Within it, a quote is doubled.
std::string take_quoted(std::string_view& rest) {
  std::string cell;
  for (std::size_t at = rest.find('"') + 1; at < rest.size(); ++at) {
    if (rest[at] == '"' && rest.substr(++at, 1) != "\"") {
      rest.remove_prefix(at);
      return cell;
    }
    cell += rest[at];
  }
  return "";
}

// Nothing unless the line has two cells, with at most empty ones after them.
std::optional<GlossaryEntry> entry_of(const Line& line, std::string_view separator) {
  std::vector<std::string> cells;
  for (std::string_view rest = line.text;;) {
    const std::size_t first = rest.find_first_not_of(' ');
    std::string cell = first != std::string_view::npos && rest[first] == '"' ? take_quoted(rest) : "";
    const std::size_t end = rest.find(separator);
    cell = trimmed_line(cell.append(rest.substr(0, end)));
    if (cells.size() < 2) {
      cells.push_back(std::move(cell));
    } else if (!cell.empty()) {
      return std::nullopt;
    }
    if (end == std::string_view::npos) break;
    rest.remove_prefix(end + separator.size());
  }
  if (cells.size() < 2 || cells[0].empty()) return std::nullopt;
  return GlossaryEntry{cells[0], cells[1], line.number};
}

// The entries up to the first line that is not one.
std::vector<GlossaryEntry> leading_entries(const std::vector<Line>& lines, std::string_view separator) {
  std::vector<GlossaryEntry> entries;
  for (const Line& line : lines) {
    std::optional<GlossaryEntry> entry = entry_of(line, separator);
    if (!entry) break;
    entries.push_back(*std::move(entry));
  }
  return entries;
}

// If "from,to" were taken for an entry, it would garble every transcript.
bool is_header(const GlossaryEntry& row) {
  const auto starts_with_any = [](const std::string& cell, std::string_view words) {
    return has_word(words, lower_case(cell.substr(0, cell.find_first_of(" _"))));
  };
  return starts_with_any(
             row.phrase,
             "from find search wrong incorrect error mistake heard misheard original source old before term "
             "word phrase text pattern input replace") &&
         starts_with_any(
             row.replacement,
             "to with by replace replacement right correct corrected correction fix written spelling target "
             "new after output should");
}

}  // namespace

std::vector<GlossaryEntry> read_glossary(std::string_view text) {
  require(text.size() <= kMaxBytes, "the glossary is larger than the limit of {} MiB", kMaxBytes >> 20);
  require(is_valid_utf8(text) && text.find('\0') == std::string_view::npos, "the glossary is not UTF-8 text");
  const std::vector<std::string> all = lines_in(text);
  std::vector<Line> lines;
  for (std::size_t i = 0; i < all.size(); ++i) {
    const bool is_blank = trim(all[i]).find_first_not_of(",;\" ") == std::string_view::npos;
    if (!is_blank && !all[i].starts_with("# ") && !all[i].starts_with("sep=")) lines.push_back({all[i], i + 1});
  }

  std::vector<GlossaryEntry> entries;
  for (const std::string_view separator : kSeparators) {
    std::vector<GlossaryEntry> found = leading_entries(lines, separator);
    if (found.size() > entries.size()) entries = std::move(found);
  }
  if (entries.size() < lines.size()) {
    const Line& line = lines[entries.size()];
    fail(
        "line {}: expected a phrase and its replacement, parted as on every line by one comma, semicolon, tab or ->, "
        "found {}",
        line.number, excerpt(line.text));
  }
  if (!entries.empty() && is_header(entries.front())) entries.erase(entries.begin());
  for (const GlossaryEntry& entry : entries) {
    require(std::max(entry.phrase.size(), entry.replacement.size()) <= kMaxCellBytes,
            "line {}: a phrase is longer than the limit of {} bytes", entry.line, kMaxCellBytes);
  }
  return entries;
}

}  // namespace myna
