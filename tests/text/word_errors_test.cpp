#include "text/word_errors.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <random>

#include "support/files.h"
#include "text/spoken_words.h"

namespace myna::test {
namespace {

using Words = std::vector<std::string>;

TEST(SpokenWords, LeaveOutWhatCannotBeHeard) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"\uFEFF“Well—it’s OK,” said Mr. O'Neil.\r\n", "well it's okay said mister o'neil"},
      {"CAFE\u0301 Straße ﬁne", "café strasse fine"},
      {"well-known 'quoted' 😀", "well known quoted"},
      {"21 1,005 3.14 007", "twenty one one thousand five three point one four zero zero seven"},
      {"one hundred and five", "one hundred five"},
      {"1984 1900 1905 2001", "nineteen eighty four nineteen hundred nineteen oh five two thousand one"},
      {"21st 12th 20th 4th", "twenty first twelfth twentieth fourth"},
      {"7:30 p.m., 9:00 AM", "seven thirty pm nine am"},
      {"$1, £20 & 5%", "one dollar twenty pounds and five percent"},
      {"你好，world。", "你 好 world"},
      {std::string("a\0b\xFF"
                   "c",
                   5),
       "a b c"},
      {"...", ""}};
  for (const auto& [text, words] : cases) EXPECT_EQ(fmt::to_string(fmt::join(spoken_words(text), " ")), words);
  EXPECT_EQ(spoken_words(std::string(30, '9')), Words(30, "nine"));
}

TEST(WordErrors, CountEachKind) {
  const WordErrors errors = count_word_errors("The big cat sat on 2 mats.", "the cat sat in two mats today, too");
  EXPECT_THAT(errors, ::testing::FieldsAre(7, 1, 1, 2));
  EXPECT_DOUBLE_EQ(errors.rate(), 4.0 / 7);
  EXPECT_THAT(count_word_errors("a b", ""), ::testing::FieldsAre(2, 0, 2, 0));
  EXPECT_EQ(count_word_errors("", "a b").rate(), 2);
  EXPECT_EQ(count_word_errors("", "").rate(), 0);
}

std::size_t distance(std::span<const std::string> a, std::span<const std::string> b) {
  if (a.empty() || b.empty()) return a.size() + b.size();
  return std::min({distance(a.subspan(1), b) + 1, distance(a, b.subspan(1)) + 1,
                   distance(a.subspan(1), b.subspan(1)) + (a[0] == b[0] ? 0 : 1)});
}

TEST(WordErrors, AreTheFewestEdits) {
  std::mt19937 random(1);
  const auto some_words = [&] {
    Words words(random() % 7);
    for (std::string& word : words) word = std::to_string(random() % 3);
    return words;
  };
  for (int trial = 0; trial < 300; ++trial) {
    const Words reference = some_words(), heard = some_words();
    const WordErrors errors = count_word_errors(reference, heard);
    EXPECT_EQ(errors.errors(), distance(reference, heard));
    EXPECT_EQ(errors.words - errors.deletions + errors.insertions, heard.size());
  }
}

}  // namespace
}  // namespace myna::test
