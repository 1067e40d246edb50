#include "text/tokenizer/normalizer.h"

#include <gtest/gtest.h>
#include <utf8proc.h>

#include <array>
#include <cstdlib>
#include <memory>
#include <random>

#include "text/utf8.h"

namespace myna::test {
namespace {

std::string random_text(std::mt19937& random) {
  constexpr auto kAtoms =
      std::to_array<std::string_view>({"e", "<", " ", "\n", "A plain run of letters", "\x01", "\u0301", "\u0323",
                                       "\u0338", "\u00C9", "\uFB01", "\u1100", "\u1161", "\xE2\x82", "\xFF"});
  std::string text;
  for (auto count = random() % 10; count > 0; --count) text += kAtoms[random() % kAtoms.size()];
  return text;
}

TEST(Normalizer, GivesEachFormAsUtf8procDoesForTheWholeText) {
  const std::array forms{std::pair(UnicodeForm::nfc, &utf8proc_NFC), std::pair(UnicodeForm::nfd, &utf8proc_NFD),
                         std::pair(UnicodeForm::nfkc, &utf8proc_NFKC), std::pair(UnicodeForm::nfkd, &utf8proc_NFKD)};
  std::mt19937 random(1);
  for (int trial = 0; trial < 2000; ++trial) {
    const std::string text = random_text(random), valid = valid_utf8(text);
    ASSERT_EQ(Normalizer{}(text), valid);
    for (const auto& [form, normalize] : forms) {
      const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> expected(
          normalize(reinterpret_cast<const utf8proc_uint8_t*>(valid.c_str())), std::free);
      ASSERT_EQ(Normalizer{.form = form}(text), reinterpret_cast<const char*>(expected.get()));
    }
  }
}

TEST(Normalizer, JoinsAMarkToItsLetterAcrossADroppedControl) {
  const Normalizer normalizer{.drops_controls = true, .form = UnicodeForm::nfc, .lowers_case = true};
  EXPECT_EQ(normalizer("A LONG RUN, CAFE\x01\x7F\u0301 AND ANOTHER\tRUN"), "a long run, caf\u00E9 and another\trun");
}

}  // namespace
}  // namespace myna::test
