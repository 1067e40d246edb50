#include "tts/phonemes/espeak.h"

#include <gmock/gmock.h>

#include <clocale>

namespace myna::test {
namespace {

TEST(Espeak, ReadsAnyLetterAndLeavesTheLocaleAlone) {
  const std::vector<espeak::Clause> capital = espeak::pronounce("de", "Über");
  EXPECT_STREQ(std::setlocale(LC_CTYPE, nullptr), "C");
  EXPECT_EQ(uselocale(nullptr), LC_GLOBAL_LOCALE);
  EXPECT_THAT(capital, testing::ElementsAre(testing::FieldsAre(U"Über", testing::HasSubstr("yːb"))));
}

TEST(Espeak, TiesTheLettersOfOnePhonemeAndDropsLanguageMarks) {
  EXPECT_THAT(espeak::pronounce("en-us", "chime", '^').front().ipa, testing::HasSubstr("t^ʃˈa^ɪm"));
  EXPECT_THAT(espeak::pronounce("fr", "le weekend").front().ipa, testing::Not(testing::HasSubstr("(")));
}

}  // namespace
}  // namespace myna::test
