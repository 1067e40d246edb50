#include "voice/settled_words.h"

#include <gtest/gtest.h>

namespace myna::voice {
namespace {

TEST(SettledWords, AreThoseThatTwoGuessesShareAndComeOnce) {
  SettledWords words;
  EXPECT_EQ(words.take(" what time", ""), "");
  EXPECT_EQ(words.take(" What time, is eat", " what time"), "What time,");
  EXPECT_EQ(words.take(" What time is it", " What time, is eat"), " is");
  EXPECT_EQ(words.take_rest(" What time is it now?"), " it now?");
  EXPECT_EQ(words.take_rest(" What time is it now?"), "");
}

TEST(SettledWords, NeedNoAgreementWhenSixMoreFollow) { EXPECT_EQ(SettledWords().take("a b c d e f g h", "x"), "a b"); }

TEST(SettledWords, LoseNothingOfAScriptWithoutSpaces) {
  SettledWords words;
  EXPECT_EQ(words.take("你好，现在", "你好现在"), "你好，现在");
  EXPECT_EQ(words.take("你好，现在 几店", "你好，现在 几点"), " 几");
  EXPECT_EQ(words.take_rest("你好，现在 几点了？"), "点了？");
}

}  // namespace
}  // namespace myna::voice
