#include <gtest/gtest.h>

#include "text/spoken_words.h"
#include "voice/call_language.h"
#include "voice/interjection.h"
#include "voice/small_words.h"
#include "voice/turn_end.h"

namespace myna::voice {
namespace {

Intent intent(std::string_view text, const std::string& language = "en", std::string_view reply = "") {
  return intent_of({spoken_words(text), language}, spoken_words(reply), /*is_sustained=*/true);
}

TEST(Intent, SoundsMeanNothingHoweverLongTheyLast) {
  for (const char* text : {"", "Pfft!", "Ahem.", "Ha ha ha!", "Hahahaha.", "(coughs)", "Jajaja", "哈哈哈"}) {
    EXPECT_EQ(intent(text), Intent::none) << text;
  }
}

TEST(Intent, ANoteOfASoundIsNoWord) {
  for (const char* text : {" [COUGH]", "*clears throat*", "(Gasps)", "[Music] (laughs", "(Husten)"}) {
    EXPECT_EQ(read_glance(text).note, Note::cough) << text;
    EXPECT_EQ(intent_of(read_glance(text), {}, /*is_sustained=*/true), Intent::none) << text;
  }
  EXPECT_EQ(intent_of(read_glance("[BLANK_AUDIO]"), {}, true), Intent::none);
  EXPECT_EQ(read_glance("No(coughs)wait! *").words, spoken_words("no wait"));
  EXPECT_EQ(intent_of(read_glance("(coughs) Stop."), {}, false), Intent::interruption);
}

TEST(Intent, AnUnclearSoundInterruptsOnlyIfItLasts) {
  EXPECT_EQ(intent_of(read_glance("[inaudible]"), {}, /*is_sustained=*/true), Intent::interruption);
  EXPECT_EQ(intent_of(read_glance("[inaudible]"), {}, /*is_sustained=*/false), Intent::none);
}

TEST(Intent, AWordIsNotTakenForALongerSound) {
  for (const char* text : {"Who?", "Wo?", "Of", "God!"}) EXPECT_EQ(intent(text), Intent::interruption) << text;
  EXPECT_FALSE(is_only_noise(spoken_words("Coughing.")));
}

TEST(Intent, BackchannelsAreThoseOfTheLanguage) {
  for (const char* text : {"Yeah.", "Mm-hmm.", "Hmmmm", "Uh-huh", "Oh, I see.", "Okay, right."}) {
    EXPECT_EQ(intent(text), Intent::backchannel) << text;
  }
  EXPECT_EQ(intent("Ja, genau.", "de"), Intent::backchannel);
  EXPECT_EQ(intent("Угу.", "ru"), Intent::backchannel);
  EXPECT_EQ(intent("はい、なるほど。", "ja"), Intent::backchannel);
  EXPECT_EQ(intent("No.", "pl"), Intent::backchannel);
  EXPECT_EQ(intent("No.", "en"), Intent::interruption);
  EXPECT_EQ(intent("Yeah, but why?"), Intent::interruption);
  EXPECT_EQ(intent("Hetkinen.", "fi"), Intent::interruption);
}

TEST(Intent, ABackchannelGetsTimeToFinish) {
  EXPECT_EQ(intent_of({{"i"}, "en", 1, Ending::cut_off}, {}, true), Intent::backchannel);
  EXPECT_EQ(intent_of({{"i", "want"}, "en", 1, Ending::cut_off}, {}, true), Intent::interruption);
}

TEST(Intent, AShortDoubtfulSoundInterruptsOnlyIfItSaysStop) {
  EXPECT_EQ(intent_of({{"stop"}, "en", 0.3F}, {}, false), Intent::interruption);
  EXPECT_EQ(intent_of({{"warte"}, "de", 0.3F}, {}, false), Intent::interruption);
  EXPECT_EQ(intent_of({{"bye"}, "en", 0.3F}, {}, false), Intent::none);
  EXPECT_EQ(intent_of({{"stop"}, "en", 0.02F}, {}, false), Intent::none);
}

TEST(Intent, TheWordsOfTheReplyAreItsEcho) {
  constexpr std::string_view kReply = "The train will stop at the airport in 20 minutes.";
  EXPECT_EQ(intent("rain will stop at the", "en", kReply), Intent::repetition);
  EXPECT_EQ(intent("twenty minutes", "en", kReply), Intent::repetition);
  EXPECT_EQ(intent("at the airport, wait", "en", kReply), Intent::interruption);
  EXPECT_EQ(intent("the train will stop at the airport, which one though", "en", kReply), Intent::interruption);
}

TEST(CallLanguage, HoldsUntilItClearlyChanges) {
  CallLanguage language;
  language.note({"cy", 0.4F, 0.5});
  EXPECT_EQ(language.code(), "");
  language.note({"en", 0.95F, 2});
  EXPECT_TRUE(language.overrules({"ru", 0.99F, 0.6}));
  EXPECT_TRUE(language.overrules({"ru", 0.6F, 3}));
  language.note({"ru", 0.99F, 0.6});
  language.note({});
  EXPECT_EQ(language.code(), "en");
  language.note({"de", 0.97F, 2});
  EXPECT_EQ(language.code(), "de");
}

TEST(CallLanguage, FollowsTwoShortTurnsInARow) {
  CallLanguage language;
  const HeardLanguage english{"en", 0.95F, 2}, spanish{"es", 0.8F, 1};
  for (const HeardLanguage& turn : {english, spanish, english, spanish}) language.note(turn);
  EXPECT_EQ(language.code(), "en");
  language.note(spanish);
  EXPECT_EQ(language.code(), "es");
}

// The tokens' probabilities end with the mark's.
double silence_after(std::string_view text, const std::vector<float>& tokens, float completeness,
                     std::optional<float> forecast = {}) {
  return silence_needed({.silence = 0.25, .patience = 4}, {completeness, text, tokens, forecast});
}

TEST(SilenceNeeded, GrowsWithEachDoubt) {
  EXPECT_EQ(silence_after("It is far.", {1, 1, 1, 0.6F}, 0.98F), 0.25);
  const double unsure_of_mark = silence_after("It is far.", {1, 1, 1, 0.2F}, 0.98F);
  EXPECT_GT(unsure_of_mark, 1);
  EXPECT_GT(silence_after("It is far.", {1, 0.3F, 0.2F, 0.6F}, 0.98F), 1);
  EXPECT_GT(silence_after("It is far.", {1, 1, 1, 0.6F}, 0.02F), 1);
  EXPECT_GT(silence_after("It is far.", {1, 1, 1, 0.2F}, 0.02F), unsure_of_mark);
  EXPECT_EQ(silence_after("It is far and.", {1, 1, 1, 1, 0.9F}, 0.98F), 4);
}

TEST(SilenceNeeded, FollowsTheLanguageModel) {
  EXPECT_GT(silence_after("It is worth.", {1, 1, 1, 0.6F}, 0.98F, 0.001F), 1);
  EXPECT_EQ(silence_after("It is far.", {1, 1, 1, 0.6F}, 0.02F, 0.7F), 0.25);
}

TEST(SilenceNeeded, IsLeastAfterAShortAnswerOrNoWords) {
  EXPECT_EQ(silence_after("Yes.", {0.5F, 0.4F}, 0.9F, 0.01F), 0.25);
  EXPECT_EQ(silence_after("Paris.", {0.5F, 0.4F}, 0.9F, 0.1F), 0.25);
  EXPECT_GT(silence_after("You.", {0.5F, 0.4F}, 0.9F, 0.001F), 1);
  EXPECT_EQ(silence_after("", {}, 0.9F), 0.25);
}

TEST(SoundsFinished, JudgesByTheLastWordAndMark) {
  for (const char* text : {"What time is it?", "Yes.", "Stop", "What is it made of?", "好的。", ""}) {
    EXPECT_TRUE(sounds_finished(text)) << text;
  }
  for (const char* text : {"I would like a.", "Well,", "It was...", "Tea and", "Um. ", "我想，"}) {
    EXPECT_FALSE(sounds_finished(text)) << text;
  }
}

}  // namespace
}  // namespace myna::voice
