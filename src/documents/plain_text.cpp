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

TextBlock block_from(std::string paragraph) {
  if (is_made_of(paragraph, "*-_=~# ")) return {.kind = Kind::rule};
  const std::vector<std::string> lines = split(paragraph, '\n');
  if (lines.size() > 2 || count_characters(lines.front()) > kWidestWrappedLine) return {.text = std::move(paragraph)};
  const std::size_t marks = paragraph.find_first_not_of('#');
  if (marks > 0 && paragraph[marks] == ' ' && lines.size() == 1) {
    return {.kind = Kind::heading, .text = paragraph.substr(marks + 1), .level = static_cast<int>(marks)};
  }
  if (label_of(lines.front()).empty() || (lines.size() == 2 && !label_of(lines.back()).empty())) {
    return {.text = std::move(paragraph)};
  }
  // The second line is the chapter's name, or the rest of a long one.
  const bool is_wrapped = lines.front().size() > kWidestWrappedLine / 3;
  if (lines.size() == 2) paragraph = lines.front() + (is_wrapped ? " " : "\n\n") + lines.back();
  return {.kind = Kind::heading, .text = std::move(paragraph), .level = 1};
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
  for (std::string& paragraph : paragraphs_of(text)) blocks.push_back(block_from(std::move(paragraph)));
  demote_contents(blocks);
  Document document = divide_at_headings(std::move(details), std::move(blocks));
  document.has_raw_text = true;
  return document;
}

}  // namespace myna
