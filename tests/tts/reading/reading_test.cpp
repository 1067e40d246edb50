#include <algorithm>
#include <memory>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "support/files.h"
#include "text/lists.h"
#include "text/utf8.h"
#include "tts/phonemes/espeak.h"
#include "tts/pieces.h"
#include "tts/reading/inline_phonemes.h"
#include "tts/reading/numerals.h"

namespace myna::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

PieceOptions in(const std::string& language) { return {.reader = {.language = language, .has_phonemizer = true}}; }

std::string said(std::string_view text, const PieceOptions& options = in("en-US")) {
  std::string words;
  for (const SpeechPiece& piece : pieces_of(text, options)) {
    if (!piece.spoken.empty()) words += (words.empty() ? "" : " ") + with_phonemes_shown(piece.spoken);
  }
  return words;
}

std::vector<std::string> warnings_for(std::string_view text, const PieceOptions& options = in("en-US")) {
  PieceSplitter splitter(options);
  splitter.push(text);
  splitter.finish();
  return splitter.take_warnings();
}

struct Row {
  std::string language, text, words;
};

std::vector<Row> labelled_rows() {
  std::vector<Row> rows;
  std::string language;
  for (const std::string& line : split(read_text_file(source_path("tests/data/reading.txt"), 1 << 20), '\n')) {
    if (line.empty() || line.starts_with("# ")) continue;
    if (line.starts_with('[') && line.ends_with(']')) {
      language = line.substr(1, line.size() - 2);
      continue;
    }
    const std::size_t arrow = line.rfind(" => ");
    Row row{language, line.substr(0, arrow), arrow == std::string::npos ? line : line.substr(arrow + 4)};
    for (std::size_t at = row.text.find("\\n"); at != std::string::npos; at = row.text.find("\\n"))
      row.text.replace(at, 2, "\n");
    rows.push_back(row);
  }
  return rows;
}

TEST(Reading, GivesTheLabelledWords) {
  const std::vector<Row> rows = labelled_rows();
  ASSERT_GE(rows.size(), 400);
  for (const Row& row : rows) EXPECT_EQ(said(row.text, in(row.language)), row.words) << row.text;
}

// A conversation starts at a clause, and that must not part a date from its year.
TEST(Reading, GivesTheSameWordsWhenItIsEager) {
  for (const Row& row : labelled_rows()) {
    PieceOptions options = in(row.language);
    options.eager = true;
    const auto letters = [](std::string words) {
      std::erase_if(words, [](char byte) { return byte == ' ' || byte == ',' || byte == '.'; });
      return words;
    };
    EXPECT_EQ(letters(said(row.text, options)), letters(row.words)) << row.text;
  }
}

TEST(Reading, TellsOppositesApart) {
  const std::vector<std::string> texts = {"5",     "-5",     "+5",     "±5",     "< 5",   "> 5", "≤ 5",
                                          "≥ 5",   "= 5",    "≠ 5",    "5%",     "$5",    "-$5", "5 °C",
                                          "-5 °C", "0.5",    "-0.5",   "10^6",   "10^-6", "106", "10 6",
                                          "10/6",  "10 + 6", "10 − 6", "10 × 6", "10.6",  "1½",  "11/2"};
  for (const char* language : {"en-US", "en-GB", "de", "fr", "es"}) {
    std::set<std::string> readings;
    for (const std::string& text : texts)
      EXPECT_TRUE(readings.insert(said("x " + text, in(language))).second) << language << ": " << text;
  }
}

TEST(Reading, SaysNoTwoAmountsAlikeAndLeavesNoDigit) {
  std::mt19937 random(1);
  for (const char* language : {"en-US", "de", "fr", "es"}) {
    std::set<std::string> texts, readings;
    for (int trial = 0; trial < 300; ++trial) {
      const std::string text =
          fmt::format("{}{}{}{:02} €", random() % 2 == 0 ? "-" : "", 1 + random() % (1 << trial % 30),
                      language[1] == 'n' ? '.' : ',', random() % 100);
      const std::string words = said(text, in(language));
      EXPECT_EQ(readings.insert(words).second, texts.insert(text).second) << text;
      EXPECT_EQ(reading::digits_in(words), "") << text;
    }
  }
}

TEST(Reading, LeavesNoDigitInAnyMixture) {
  const std::vector<std::string> parts = {"0",    "1", "12", "1984", "99999999999", ".",  ",", ":", "/", "-",
                                          " ",    " ", "$",  "€",    "%",           "th", "m", "e", "^", "May",
                                          "p.m.", "½", "²",  "٣",    "IV",          "'",  "x", "(", "°", "h"};
  std::mt19937 random(2);
  for (int trial = 0; trial < 2000; ++trial) {
    std::string text;
    for (int count = 1 + trial % 9; count > 0; --count) text += parts[random() % parts.size()];
    const char* language = std::array{"en", "en-GB", "de", "fr", "es"}[trial % 5];
    ASSERT_EQ(reading::digits_in(said(text, in(language))), "") << language << ": " << text;
  }
}

TEST(Reading, KeepsAnAmountWholeWhereALongSentenceIsCut) {
  for (int words = 55; words < 65; ++words) {
    EXPECT_THAT(said(repeated("word ", words) + "$2.5 million on May 5, 2025 " + repeated("word ", 9)),
                HasSubstr("two point five million dollars on May fifth, twenty twenty-five"));
  }
  for (const SpeechPiece& piece : pieces_of(repeated("777,777 ", 99))) EXPECT_LE(piece.spoken.size(), 600);
}

TEST(Reading, GuessesTheLanguageForAModelThatHasNone) {
  EXPECT_EQ(said("Take 3. Das sind die 3 Hunde. Noch 2. 我有3个。Sono 3 e non di più.", {}),
            "Take three. Das sind die drei Hunde. Noch zwei. 我有3个。 Sono 3 e non di più.");
  EXPECT_EQ(said("3", {.reader = {.language = "french"}}), "trois");
}

TEST(Reading, WarnsOnceOfEachScriptThatAVoiceCannotRead) {
  EXPECT_EQ(said("Say 你好，世界 or привет to Zoë Nguyễn."), "Say or to Zoë Nguyen.");
  EXPECT_THAT(warnings_for("你好。再见。 Привет."), ElementsAre(HasSubstr("Chinese"), HasSubstr("Cyrillic")));
  EXPECT_THAT(warnings_for("Привет, Bob.", in("ru_RU")), IsEmpty());
  EXPECT_THAT(warnings_for("你好。", in("zh_CN")), IsEmpty());
  EXPECT_THAT(warnings_for("こんにちは、世界。", in("ja")), IsEmpty());
  EXPECT_THAT(warnings_for("你好。", {.reader = {.language = "en"}}), IsEmpty());
}

TEST(Markup, CanBeTurnedOff) {
  PieceOptions options = in("en");
  options.markup = false;
  EXPECT_EQ(said("Type &amp; in <p> now", options), "Type and amp; in less than p greater than now");
}

TEST(Markup, WarnsOfWhatItCannotFollow) {
  EXPECT_THAT(warnings_for("Hi <!-- there"), ElementsAre(HasSubstr("no --> closes it")));
  EXPECT_THAT(warnings_for(R"(<break time="soon"/>)"), ElementsAre(HasSubstr("soon")));
  EXPECT_THAT(warnings_for(R"(<say-as interpret-as="song">a</say-as>)"), ElementsAre(HasSubstr("song")));
  EXPECT_THAT(warnings_for(R"(<phoneme alphabet="x-sampa" ph="a">a</phoneme>)"), ElementsAre(HasSubstr("IPA")));
  EXPECT_THAT(warnings_for(R"(<speak><prosody rate="slow">a</prosody></speak>)"), ElementsAre(HasSubstr("prosody")));
  EXPECT_EQ(said(R"(<sub alias="b">Never closed)"), "Never closed");
}

TEST(Markup, BreaksAddUpToALimit) {
  std::vector<double> seconds;
  for (const SpeechPiece& piece : pieces_of(R"(a<break time="1.5s"/>b<break time="250ms"/> <break strength="weak"/>c)"
                                            R"(<break strength="none"/> d<break time="99s"/>)")) {
    if (piece.break_seconds) seconds.push_back(*piece.break_seconds);
  }
  EXPECT_THAT(seconds, ElementsAre(1.5, 0.4, 10));
}

PieceOptions with_lexicon(std::string_view source, bool has_phonemizer = true) {
  return {.reader = {.language = "en", .has_phonemizer = has_phonemizer, .lexicon = std::make_shared<Lexicon>(source)}};
}

TEST(Lexicons, ReplaceWholeWordsBeforeTheRules) {
  const PieceOptions options = with_lexicon(
      "\uFEFF# Names\r\nsql = sequel\r\nUS\tUnited States\nNew York City = the city\nnew york = NY\nDr. = Drive 2\n"
      "don = Donald\nC++ = see plus plus\nsequel = no\n\nmyna = /ˈmaɪ.nə/\n");
  EXPECT_EQ(said("SQL, MySQL and us in the US.", options), "sequel, MySQL and us in the United States.");
  EXPECT_EQ(said("New\nYork City, New York; Dr. Li's C++.", options), "the city, NY; Drive two Li's see plus plus.");
  EXPECT_EQ(said("Don’t, Don. Myna’s here.", options), "Don't, Donald. /ˈmaɪnəz/ here.");
}

TEST(Lexicons, FallBackToTheSpellingForAModelWithoutPhonemes) {
  const PieceOptions options = with_lexicon("myna = /ˈmaɪnə/", false);
  EXPECT_EQ(said("A Myna.", options), "A Myna.");
  EXPECT_THAT(warnings_for("Myna. Myna.", options), ElementsAre(HasSubstr("takes no phonemes")));
}

TEST(Lexicons, NameTheLineThatIsWrong) {
  EXPECT_ERROR(Lexicon("a = b\n/etc/hostname"), "line 2 of the lexicon: expected \"word = words\"");
  EXPECT_ERROR(Lexicon("a = /b"), "expected IPA between two slashes");
  EXPECT_ERROR(Lexicon("a = " + repeated("b", 201)), "at most 200 characters");
  EXPECT_ERROR(Lexicon("caf\xE9 = b"), "UTF-8");
}

std::string ipa(const std::string& voice, const std::string& text, char tie = '\0') {
  std::string sounds;
  for (const espeak::Clause& clause : espeak::pronounce(voice, text, tie)) sounds += clause.ipa + '|';
  return sounds;
}

TEST(InlinePhonemes, ReachThePhonemizersOutput) {
  const std::string word = inline_phonemes("ˈmaɪ.nə");
  EXPECT_EQ(ipa("en-us", "a " + word + " to " + word + ", " + word), "ɐ ˈmaɪnə tə ˈmaɪnə|ˈmaɪnə|");
  EXPECT_EQ(ipa("en-us", word, '^'), "ˈma^ɪnə|");
  for (const char* voice : {"en", "de", "fr", "es", "it", "pt-br", "nl", "pl", "ru", "hi", "cmn"})
    EXPECT_THAT(ipa(voice, "la " + word + " ami"), HasSubstr(" ˈmaɪnə ")) << voice;
}

TEST(InlinePhonemes, CannotBeWrittenIntoAText) { EXPECT_EQ(said("a" + inline_phonemes("b") + "&#xF0062;"), "a"); }

TEST(Phonemizer, TellsTheLetterAFromTheArticle) {
  EXPECT_THAT(ipa("en-us", "plan A is good"), HasSubstr("ˈeɪ"));
  EXPECT_THAT(ipa("en-us", "A plan is good"), ::testing::Not(HasSubstr("eɪ")));
}

}  // namespace
}  // namespace myna::test
