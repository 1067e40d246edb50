#include <fmt/format.h>
#include <fmt/ranges.h>

#include "asr/compression_ratio.h"
#include "asr/timing/word_splitter.h"
#include "asr/whisper/decoding/text_checks.h"
#include "asr/whisper/timing/alignment.h"
#include "support/files.h"
#include "support/numbers.h"

namespace myna::test {
namespace {

std::string words_of(const std::vector<std::string>& tokens) {
  std::vector<std::string> words;
  for (const WordTokens& word : split_words(tokens))
    words.push_back(fmt::format("{}", fmt::join(&tokens[word.begin], tokens.data() + word.end, "")));
  return fmt::format("{}", fmt::join(words, "|"));
}

TEST(Words, KeepTheirPunctuation) {
  EXPECT_EQ(words_of({" He", " said", ",", " \"", "ill", "-", "dis", "posed", "\"", "."}),
            " He| said,| \"ill-disposed\".");
  EXPECT_EQ(words_of({" ¿", "Qué", "?", " Quoi", " ?", " 3", ".", "5", "%"}), " ¿Qué?| Quoi ?| 3.5%");
  EXPECT_EQ(words_of({" -", " Yes"}), " - Yes");
  EXPECT_EQ(words_of({"..."}), "...");
}

TEST(Words, SplitWithoutSpacesButNeverInsideACharacter) {
  EXPECT_EQ(words_of({"今日", "は", "、", "\xE6\x99", "\xB4", "「", "れ", "」", "OK"}), "今日|は、|晴|「れ」|OK");
  EXPECT_EQ(words_of({"リ", "ベ", "ラル", "な", "復", "興", "セ", "ー", "ル"}), "リベラル|な|復興|セール");
  EXPECT_EQ(words_of({"我们", "复", "兴"}), "我们|复|兴");
  EXPECT_EQ(words_of({"ก", "ั", "น"}), "กั|น");
  EXPECT_EQ(words_of({" \xED\x95", "\x9C", "국", " 말"}), " 한국| 말");
}

TEST(Warp, FindsAPlantedPath) {
  std::mt19937 random(4);
  for (int round = 0; round < 50; ++round) {
    std::vector<int> entries{0};
    for (int rows = random_int(random, 0, 12); rows > 0; --rows)
      entries.push_back(entries.back() + random_int(random, 1, 9));
    const int columns = entries.back() + random_int(random, 1, 9);
    std::vector<float> gains = random_floats(random, entries.size() * columns, 0.1F);
    for (std::size_t row = 0; row < entries.size(); ++row) {
      const int end = row + 1 < entries.size() ? entries[row + 1] : columns;
      for (int i = 0; i < columns; ++i) gains[row * columns + i] += i >= entries[row] && i < end ? 1 : -1;
    }
    EXPECT_EQ(warp(gains, columns), entries);
  }
  EXPECT_THAT(warp(std::vector(5, 1.0F), 1), testing::Each(0));
}

TEST(Onset, IsWhereAQuarterOfTheAttentionHasCome) {
  EXPECT_DOUBLE_EQ(onset_in(std::vector{0.0F, 0.0F, 0.5F, 0.5F}), 2.5);
  EXPECT_DOUBLE_EQ(onset_in(std::vector{0.125F, 0.0F, 0.0F, 0.0F, 0.5F, 0.375F}), 4.25);
  EXPECT_DOUBLE_EQ(onset_in(std::vector{0.0F, 0.0F}), 0);
}

TEST(TextChecks, TellLoopsFromProse) {
  const std::string prose = " Some sung out, tear down the fence, tear down the fence. It was very, very loud.";
  const std::string loop = " Thank you. Thank you! Thank you. Thank you. Thank you. Thank you. Thank you. Thank you.";
  EXPECT_TRUE(repeats_a_phrase(prose, 2));
  EXPECT_FALSE(repeats_a_phrase(prose, 3));
  EXPECT_TRUE(repeats_a_phrase(loop, 3));
  EXPECT_LT(compression_ratio(prose), 1.5);
  EXPECT_GT(compression_ratio(loop), 2.4);
  std::vector<int> tokens(40, 7);
  std::fill(tokens.begin() + 24, tokens.end(), 8);
  EXPECT_NEAR(closing_entropy(tokens), std::log(2), 1e-5);
}

TEST(TextChecks, TellWhenAHintHasMisled) {
  const std::string hint = "Guests: Siobhan O'Rourke, Zanzibar podcast";
  EXPECT_FALSE(hint_has_misled(hint, " We flew to Zanzibar last year.", " We flew to sans a bar last year."));
  EXPECT_FALSE(hint_has_misled(hint, " Siobhan O'Rourke, Zanzibar.", " Shivon O'Rork, Zanzibar"));
  EXPECT_TRUE(hint_has_misled(hint, " Hello. Siobhan O'Rourke, Zanzibar.", " Hello, and thanks for listening."));
  EXPECT_TRUE(hint_has_misled(hint, " Zanzibar", ""));
  EXPECT_TRUE(hint_has_misled(hint, " is with us today.", " Shivon O'Rork is with us today."));
}

}  // namespace
}  // namespace myna::test
