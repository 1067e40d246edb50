#include "documents/plain_text.h"

#include <algorithm>
#include <array>
#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "core/ascii.h"
#include "documents/front_matter.h"
#include "documents/outline.h"
#include "text/characters.h"
#include "text/lists.h"
#include "text/utf8.h"

namespace myna {
namespace {

using Kind = TextBlock::Kind;

constexpr auto kAbsent = std::string_view::npos;
constexpr std::size_t kWidestWrappedLine = 120;  // In characters.

// In English, German, French, Spanish and Italian. Only ASCII's letters are put in lower case, hence two spellings.
constexpr auto kDivisions = std::to_array<std::string_view>(
    {"chapter", "part",     "book",   "volume", "letter",   "stave",    "canto",    "act",   "kapitel", "teil",
     "buch",    "chapitre", "partie", "livre",  "capítulo", "capÍtulo", "capitulo", "parte", "libro",   "capitolo"});
constexpr auto kUnnumbered = std::to_array<std::string_view>(
    {"prologue", "epilogue", "preface", "foreword", "afterword", "introduction", "conclusion", "appendix", "prolog",
     "epilog", "vorwort", "nachwort", "préface", "épilogue", "Épilogue", "prólogo", "epílogo"});
constexpr auto kNumberWords = std::to_array<std::string_view>(
    {"one",    "two",    "three",    "four",     "five",    "six",     "seven",     "eight",    "nine",     "ten",
     "eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen", "twenty",
     "thirty", "forty",  "fifty",    "sixty",    "seventy", "eighty",  "ninety",    "first",    "second",   "third",
     "fourth", "fifth",  "sixth",    "seventh",  "eighth",  "ninth",   "tenth",     "last",     "premier",  "primero"});

bool is_among(std::span<const std::string_view> words, std::string_view word) {
  return std::ranges::count(words, lower_case(word)) > 0;
}

bool is_made_of(std::string_view word, std::string_view letters) {
  return !word.empty() && word.find_first_not_of(letters) == kAbsent;
}

bool is_numeral(std::string_view word) {
  constexpr std::size_t kMostDigits = 3;  // A longer number is more likely a year.
  return (word.size() <= kMostDigits && is_made_of(word, "0123456789")) || is_made_of(word, "IVXLC") ||
         is_made_of(word, "ivxl");
}

std::string_view take_word(std::string_view& line) {
  line = trim(line);
  const std::size_t end = std::min({line.find_first_of(" \t.:"), line.find("—"), line.find("–"), line.size()});
  return std::exchange(line, line.substr(end)).substr(0, end);
}

// What names a heading, such as "chapter iv", or nothing if the line is no heading.
std::string label_of(std::string_view line) {
  const std::string_view first = take_word(line);
  const bool is_alone = line.empty() || line == ".";
  if (is_numeral(first)) return is_alone ? lower_case(first) : "";
  if (is_among(kUnnumbered, first)) return is_alone || line.starts_with(':') ? lower_case(first) : "";
  if (!is_among(kDivisions, first) || !line.starts_with(' ')) return "";

  std::string_view number = take_word(line);
  if (lower_case(number) == "the") number = take_word(line);
  const std::string_view stem = number.substr(0, number.find('-'));
  if (!is_numeral(stem) && !is_among(kNumberWords, stem)) return "";
  // "Chapter 3 explains why." and "Part one, he said." are sentences.
  const std::u32string rest = code_points(trim(line));
  if (!rest.empty() && characters::is_lower_case(rest.front())) return "";
  return lower_case(first) + ' ' + lower_case(number);
}

std::vector<std::string> paragraphs_of(std::string_view text) {
  const std::vector<std::string> lines = split(trim(text), '\n');
  // A word processor saves each paragraph as one long line, often with no blank line after it.
  const bool is_wrapped =
      std::ranges::all_of(lines, [](std::string_view line) { return count_characters(line) <= kWidestWrappedLine; }) ||
      10 * std::ranges::count(lines, std::string_view(), trim) > std::ssize(lines);
  std::vector<std::string> paragraphs;
  bool is_open = false, is_in_comment = false;  // A comment stays whole, so that the synthesizer can leave it out.
  for (const std::string& line : lines) {
    if (trim(line).empty() || !is_wrapped) is_open = is_in_comment;
    if (trim(line).empty()) continue;
    (is_open ? paragraphs.back().append("\n") : paragraphs.emplace_back()).append(trim(line));
    is_open = true;
    const std::size_t start = line.rfind("<!--"), end = line.rfind("-->");
    if (start != kAbsent || end != kAbsent) is_in_comment = end == kAbsent || (start != kAbsent && start > end);
  }
  return paragraphs;
}

// The level of the heading that a paragraph starts with, or 0. Several such lines are a table of contents.
int heading_level(std::span<const std::string> lines) {
  const std::string& first = lines.front();
  if (count_characters(first) > kWidestWrappedLine) return 0;
  const std::size_t marks = first.find_first_not_of('#');
  if (marks > 0 && marks != kAbsent && first[marks] == ' ') return static_cast<int>(marks);
  const auto has_label = [](std::string_view line) { return !label_of(line).empty(); };
  return has_label(first) && std::ranges::none_of(lines.subspan(1), has_label) ? 1 : 0;
}

void add_paragraph(std::vector<TextBlock>& blocks, std::string paragraph) {
  constexpr std::size_t kLongestName = 60;  // In bytes.
  if (is_made_of(paragraph, "*-_=~# ")) return blocks.push_back({.kind = Kind::rule});
  const std::vector<std::string> lines = split(paragraph, '\n');
  const int level = heading_level(lines);
  if (level == 0) return blocks.push_back({.text = std::move(paragraph)});

  const std::string& first = lines.front();
  const bool is_marked = first.starts_with('#');
  TextBlock heading{Kind::heading, is_marked ? first.substr(level + 1) : first, level};
  // A short second line is the chapter's name, or the rest of a long one. More is the start of its text.
  const std::string& last = lines.back();
  const bool has_name = !is_marked && lines.size() == 2 && last.size() <= kLongestName && !last.ends_with(':') &&
                        !last.ends_with(',') && !last.ends_with("—");
  if (has_name) heading.text += (first.size() > kLongestName ? " " : "\n\n") + last;
  if (has_name || lines.size() == 1) return blocks.push_back(std::move(heading));
  if (is_marked || first.size() <= kLongestName) {
    blocks.push_back(std::move(heading));
    paragraph.erase(0, first.size() + 1);
  }
  blocks.push_back({.text = std::move(paragraph)});
}

// In a table of contents, headings follow one another with no text between them, and come again later.
void demote_contents(std::span<TextBlock> blocks) {
  constexpr std::size_t kShortestContents = 3;
  const auto is_heading = [](const TextBlock& block) { return block.kind == Kind::heading; };
  const auto label = [](const TextBlock& block) { return label_of(block.text.substr(0, block.text.find('\n'))); };
  std::map<std::string, const TextBlock*> last_use;
  for (const TextBlock& block : blocks) {
    if (is_heading(block)) last_use[label(block)] = &block;
  }
  for (auto start = blocks.begin(); start != blocks.end();) {
    start = std::find_if(start, blocks.end(), is_heading);
    const std::span run(start, std::find_if_not(start, blocks.end(), is_heading));
    start = run.end();
    if (run.size() < kShortestContents) continue;
    for (TextBlock& entry : run) {
      if (!label(entry).empty() && last_use[label(entry)] != &entry) entry = {Kind::item, std::move(entry.text)};
    }
  }
}

}  // namespace

Document read_plain_text(std::string_view text) {
  constexpr std::size_t kHeaderBytes = 2000;  // Project Gutenberg's books state their title and author within these.
  BookDetails details = take_front_matter(text);
  if (details.title.empty()) details = details_in(text.substr(0, complete_prefix_length(text.substr(0, kHeaderBytes))));

  std::vector<TextBlock> blocks;
  for (std::string& paragraph : paragraphs_of(text)) add_paragraph(blocks, std::move(paragraph));
  demote_contents(blocks);
  Document document = divide_at_headings(std::move(details), std::move(blocks));
  document.has_raw_text = true;
  return document;
}

}  // namespace myna
