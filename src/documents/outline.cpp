#include "documents/outline.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <span>
#include <utility>

#include "text/characters.h"
#include "text/lists.h"
#include "text/utf8.h"

namespace myna {
namespace {

using Kind = TextBlock::Kind;

bool is_heading(const TextBlock& block) { return block.kind == Kind::heading; }

struct LevelCount {
  int headings = 0;
  int bare = 0;  // Those that a lower heading follows at once.
};

std::map<int, LevelCount> count_levels(std::span<const TextBlock> blocks) {
  std::map<int, LevelCount> levels;
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    if (!is_heading(blocks[i])) continue;
    LevelCount& count = levels[blocks[i].level];
    ++count.headings;
    if (i + 1 < blocks.size() && is_heading(blocks[i + 1]) && blocks[i + 1].level > blocks[i].level) ++count.bare;
  }
  return levels;
}

// 0 if no level has several headings.
int chapter_level(const std::map<int, LevelCount>& levels) {
  int chosen = 0;
  for (const auto& [level, count] : levels) {
    if (count.headings == 1) continue;
    chosen = level;
    if (2 * count.bare <= count.headings) break;
  }
  return chosen;
}

}  // namespace

std::string title_from(std::string_view heading) {
  constexpr std::size_t kLongestTitle = 250;  // In bytes. An MP4's list of chapters takes 255.
  std::string title;
  for (const std::string& line : split(heading.substr(0, 4 * kLongestTitle), '\n')) {
    if (trim(line).empty()) continue;
    if (!title.empty()) title += characters::is_alphanumeric(code_points(title).back()) ? ": " : " ";
    title += trim(line);
  }
  title.resize(complete_prefix_length(std::string_view(title).substr(0, kLongestTitle)));
  return title;
}

Document divide_at_headings(BookDetails details, std::vector<TextBlock> blocks) {
  const std::map<int, LevelCount> levels = count_levels(blocks);
  const int level = chapter_level(levels);
  const auto first = std::ranges::find_if(blocks, is_heading);
  const bool has_title =
      first != blocks.end() && first->level == levels.begin()->first && levels.begin()->second.headings == 1;
  if (has_title && details.title.empty()) details.title = title_from(first->text);

  Document document{.details = std::move(details), .chapters = {Chapter()}};
  bool has_body = false;  // Headings with no text between them open the same chapter.
  for (TextBlock& block : blocks) {
    if (is_heading(block) && block.level <= level && (!has_title || &block != &*first)) {
      if (std::exchange(has_body, false)) document.chapters.emplace_back();
      std::string& title = document.chapters.back().title;
      title = title_from(fmt::format("{}\n{}", title, block.text));
    }
    has_body |= !is_heading(block) && block.kind != Kind::rule;
    document.chapters.back().blocks.push_back(std::move(block));
  }
  return document;
}

void settle_notes(Document& document, bool keeps_notes) {
  for (Chapter& chapter : document.chapters) {
    std::vector<TextBlock> notes;
    for (TextBlock& block : std::exchange(chapter.blocks, {}))
      (block.kind == Kind::note ? notes : chapter.blocks).push_back(std::move(block));
    if (keeps_notes) std::ranges::move(notes, std::back_inserter(chapter.blocks));
  }
  std::erase_if(document.chapters, [](const Chapter& chapter) {
    return std::ranges::all_of(chapter.blocks, &std::string::empty, &TextBlock::text);
  });
}

std::string running_text(const Document& document) {
  std::string text;
  for (const Chapter& chapter : document.chapters) {
    for (const TextBlock& block : chapter.blocks) {
      if (!block.text.empty()) text.append(block.text).append("\n\n");
    }
  }
  return text;
}

}  // namespace myna
