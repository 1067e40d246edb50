#include "asr/edits/glossary_file.h"

#include <algorithm>
#include <array>
#include <optional>
#include <span>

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
constexpr std::size_t kMaxColumns = 64;  // More are ignored.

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

std::vector<std::string> cells_of(std::string_view rest, std::string_view separator) {
  std::vector<std::string> cells;
  while (cells.size() < kMaxColumns) {
    const std::size_t first = rest.find_first_not_of(' ');
    std::string cell = first != std::string_view::npos && rest[first] == '"' ? take_quoted(rest) : "";
    const std::size_t end = rest.find(separator);
    cells.push_back(trimmed_line(cell.append(rest.substr(0, end))));
    if (end == std::string_view::npos) break;
    rest.remove_prefix(end + separator.size());
  }
  return cells;
}

struct Columns {
  std::size_t phrase = 0, replacement = 1;
  std::size_t count = 2;  // Text beyond them means that a separator within a phrase was not quoted.
};

bool is_made_of(const std::string& cell, std::string_view words) {
  std::string heading = lower_case(cell);
  std::ranges::replace(heading, '_', ' ');
  return !heading.empty() && std::ranges::all_of(split(heading, ' '), [&](const std::string& word) {
    return has_word(words, word) || has_word("word phrase term text spelling name as", word);
  });
}

// If the header "from,to" were taken for an entry, it would garble every transcript.
std::optional<Columns> columns_named(const std::vector<std::string>& cells) {
  constexpr std::string_view kPhrase =
      "from find search for wrong incorrect error mistake heard misheard original source old before pattern input "
      "replace";
  constexpr std::string_view kReplacement =
      "to with by replace replacement right correct corrected correction fix written target new after output should be";
  const auto phrase = std::ranges::find_if(cells, [&](const std::string& cell) { return is_made_of(cell, kPhrase); });
  const auto replacement = std::ranges::find_if(cells, [&](const std::string& cell) {
    return phrase != cells.end() && &cell != &*phrase && is_made_of(cell, kReplacement);
  });
  if (replacement == cells.end()) return std::nullopt;
  return Columns{static_cast<std::size_t>(phrase - cells.begin()),
                 static_cast<std::size_t>(replacement - cells.begin()), cells.size()};
}

std::optional<GlossaryEntry> entry_of(const Line& line, std::string_view separator, const Columns& columns) {
  const std::vector<std::string> cells = cells_of(line.text, separator);
  if (cells.size() <= std::max(columns.phrase, columns.replacement) || cells[columns.phrase].empty())
    return std::nullopt;
  for (std::size_t i = columns.count; i < cells.size(); ++i) {
    if (!cells[i].empty()) return std::nullopt;
  }
  return GlossaryEntry{cells[columns.phrase], cells[columns.replacement], line.number};
}

struct Table {
  std::vector<GlossaryEntry> entries;
  std::size_t lines_read = 0;  // It stops at the first line that is no entry.
};

// A title may stand above the header. A line there that has a replacement is an entry all the same, so that none is
// lost to a later one that only looks like a header.
Table table_of(std::span<const Line> lines, std::string_view separator) {
  constexpr std::size_t kLowestHeader = 4;
  Table table;
  Columns columns;
  for (std::size_t i = 0; i < std::min(lines.size(), kLowestHeader) && table.lines_read == 0; ++i) {
    if (const std::optional<Columns> named = columns_named(cells_of(lines[i].text, separator))) {
      columns = *named;
      table.lines_read = i + 1;
      for (const Line& above : lines.first(i)) {
        const std::optional<GlossaryEntry> entry = entry_of(above, separator, columns);
        if (entry && !entry->replacement.empty()) table.entries.push_back(*entry);
      }
    }
  }
  for (; table.lines_read < lines.size(); ++table.lines_read) {
    std::optional<GlossaryEntry> entry = entry_of(lines[table.lines_read], separator, columns);
    if (!entry) break;
    table.entries.push_back(*std::move(entry));
  }
  return table;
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

  Table table;
  for (const std::string_view separator : kSeparators) {
    if (table.lines_read == lines.size()) break;
    if (Table other = table_of(lines, separator); other.lines_read > table.lines_read) table = std::move(other);
  }
  if (table.lines_read < lines.size()) {
    const Line& line = lines[table.lines_read];
    fail(
        "line {}: expected a phrase and its replacement, parted as on every line by one comma, semicolon, tab or ->, "
        "found {}",
        line.number, excerpt(line.text));
  }
  for (const GlossaryEntry& entry : table.entries) {
    require(std::max(entry.phrase.size(), entry.replacement.size()) <= kMaxCellBytes,
            "line {}: a phrase is longer than the limit of {} bytes", entry.line, kMaxCellBytes);
  }
  return std::move(table.entries);
}

}  // namespace myna
