#include "audiobook/script.h"

#include <random>

#include "support/files.h"

namespace myna::test {
namespace {

using ::testing::ElementsAre;
using ::testing::Field;
using Kind = TextBlock::Kind;

auto pauses(double seconds) { return Field(&ScriptEntry::pause, seconds); }

TEST(Script, PausesFollowTheStructure) {
  const Document book{.chapters = {{.blocks = {{Kind::heading, "One", 1},
                                               {Kind::paragraph, "A."},
                                               {Kind::item, "B"},
                                               {Kind::paragraph, "C."},
                                               {Kind::rule},
                                               {Kind::paragraph, "D."}}}}};
  EXPECT_THAT(script_of(book), ElementsAre(pauses(1), pauses(0.6), pauses(0.35), pauses(1.5), pauses(2.5)));
}

TEST(Script, NoEntryStartsWithinALongComment) {
  const std::string text = "<!-- " + std::string(5000, 'x') + " --> Hello.";
  const Document book{.chapters = {{.blocks = {{Kind::paragraph, text}}}}, .has_raw_text = true};
  EXPECT_THAT(script_of(book), ElementsAre(Field(&ScriptEntry::text, text)));
}

TEST(Script, HoldsAllTheTextInShortPassagesThatEndInSilence) {
  std::mt19937 random(1);
  Document book;
  std::string text;
  for (int chapter = 0; chapter < 6; ++chapter) {
    book.chapters.emplace_back();
    for (int paragraph = 0; paragraph < 4; ++paragraph) {
      std::string words;
      for (auto left = 1 + random() % (paragraph == 2 ? 1500 : 60); left > 0; --left) {
        words += chapter % 2 == 0 && random() % 12 == 0 ? "end. The " : "naïve ";
      }
      book.chapters.back().blocks.push_back({.text = words});
      text += words;
    }
  }
  std::string said;
  std::size_t passage_start = 0;
  const std::vector<ScriptEntry> script = script_of(book);
  for (std::size_t at = 0; at < script.size(); ++at) {
    said += script[at].text;
    const bool ends_chapter = at + 1 == script.size() || script[at + 1].chapter != script[at].chapter;
    EXPECT_TRUE(script[at].ends_passage || !ends_chapter);
    if (!script[at].ends_passage) continue;
    EXPECT_GT(script[at].pause, 0);
    EXPECT_LT(said.size() - passage_start, 3500);
    passage_start = said.size();
  }
  EXPECT_EQ(said, text);
}

}  // namespace
}  // namespace myna::test
