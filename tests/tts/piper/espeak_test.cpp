#include "tts/piper/espeak.h"

#include <gmock/gmock.h>

#include <clocale>

namespace myna::test {
namespace {

TEST(Espeak, ReadsAnyLetterAndLeavesTheLocaleAlone) {
  const std::vector<piper::Clause> capital = piper::pronounce("de", "Über");
  EXPECT_STREQ(std::setlocale(LC_CTYPE, nullptr), "C");
  EXPECT_EQ(uselocale(nullptr), LC_GLOBAL_LOCALE);
  EXPECT_THAT(capital, testing::ElementsAre(testing::FieldsAre(U"Über", testing::HasSubstr("yːb"))));
}

}  // namespace
}  // namespace myna::test
