#include "text/sampling/stop_matcher.h"

#include <random>

#include "support/files.h"
#include "text/utf8.h"

namespace myna::test {
namespace {

std::string plain_cut(const std::string& text, const std::vector<std::string>& stops) {
  for (std::size_t end = 1; end <= text.size(); ++end) {
    for (std::size_t start = 0; start < end; ++start) {
      if (std::ranges::count(stops, text.substr(start, end - start)) > 0) return text.substr(0, start);
    }
  }
  return text;
}

TEST(StopMatcher, StreamsTheSameValidTextHoweverItIsCut) {
  const std::array parts{"a", "b", "é", "€", "\uFFFD", "\xE2", "\x82", "\xF0\x9F"};
  std::mt19937 random(1);
  const auto make = [&](unsigned length, unsigned kinds) {
    std::string text;
    while (length-- > 0) text += parts[random() % kinds];
    return text;
  };
  for (int trial = 0; trial < 3000; ++trial) {
    std::vector<std::string> stops(random() % 4);
    for (std::string& stop : stops) stop = make(1 + random() % 4, trial % 2 ? 2 : 5);
    const std::string bytes = make(random() % 16, trial % 3 ? 8 : 2);
    StopMatcher matcher(stops);
    std::string streamed;
    for (std::size_t at = 0, size = 0; at < bytes.size(); at += size) {
      size = random() % 4;
      const std::string text = matcher.push(bytes.substr(at, size));
      ASSERT_TRUE(is_valid_utf8(text));
      streamed += text;
    }
    streamed += matcher.finish();
    ASSERT_EQ(streamed, plain_cut(valid_utf8(bytes), stops));
    ASSERT_EQ(matcher.stopped(), streamed != valid_utf8(bytes));
  }
}

TEST(StopMatcher, HoldsBackOnlyWhatItMust) {
  StopMatcher matcher(std::vector<std::string>{"###", "END"});
  EXPECT_EQ(matcher.push("a EN"), "a ");
  EXPECT_EQ(matcher.push("ough\xC3"), "ENough");
  EXPECT_EQ(matcher.push("\xA9 END more"), "é ");
  EXPECT_TRUE(matcher.stopped());
  EXPECT_ERROR(StopMatcher(std::vector<std::string>{""}), "empty");
  EXPECT_ERROR(StopMatcher(std::vector<std::string>{std::string(2'000'000, 'a')}), "limit");
}

TEST(StopMatcher, TakesAsManyStringsAsARequestMayHave) {
  std::vector<std::string> stops;
  stops.reserve(64);
  for (int index = 0; index < 64; ++index) stops.push_back(fmt::format("{:x<1024}", fmt::format("[{}]", index)));
  for (const std::string& stop : {stops.front(), stops.back()}) {
    StopMatcher matcher(stops);
    const std::string near_miss = stops[7].substr(0, 1023);
    EXPECT_EQ(matcher.push(near_miss + stop + "more"), near_miss);
    EXPECT_TRUE(matcher.stopped());
  }
}

TEST(StopMatcher, EndsBeforeALineThatIsIndentedTooLittle) {
  const std::string kept = "x\n  a\r\n\r\n \n\t b\n ", text = kept + "é\n  c";
  for (std::size_t cut = 0; cut <= text.size(); ++cut) {
    StopMatcher matcher(std::vector<std::string>{"\n z"}, 2);
    std::string out = matcher.push(text.substr(0, cut));
    out += matcher.push(text.substr(cut));
    EXPECT_EQ(out + matcher.finish(), kept);
    EXPECT_TRUE(matcher.stopped());
    EXPECT_EQ(matcher.stop_string(), "");
  }
}

}  // namespace
}  // namespace myna::test
