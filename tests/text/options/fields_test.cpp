#include "text/options/fields.h"

#include <gmock/gmock.h>

#include <random>

#include "support/files.h"

namespace myna::test {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

enum class Colour : std::uint8_t { black, brown };

struct Bird {
  int wings = 2;
  float weight = 0.2F;
  std::optional<double> song;
  bool talks = true;
  Colour colour = Colour::brown;
  std::vector<std::string> foods = {"figs"};
  std::string friends;
};

constexpr auto kColours = std::to_array<std::string_view>({"black", "brown"});

constexpr std::tuple kBirdFields{
    field("wings", &Bird::wings, rule::Range{2, 4, /*or_zero=*/true}, ""),
    field("weight", &Bird::weight, rule::Range{0.0, 1.0}, ""),
    field("song", &Bird::song, rule::Seconds(), ""),
    field("talks", &Bird::talks, rule::Switch(), ""),
    field("colour", &Bird::colour, rule::Choice<Colour>{kColours}, ""),
    field("food", &Bird::foods, rule::Each{rule::Text{5}, 3, /*splits_at_commas=*/true, "none"}, ""),
    field("friends", &Bird::friends, rule::Each{rule::Text()}, "")};

Bird bird_with(const std::vector<OptionSetting>& settings) {
  Bird bird;
  bind_options(bird, kBirdFields).apply(settings);
  return bird;
}

TEST(Options, ShowTheMembersAsTheirDefaults) {
  Bird bird;
  std::vector<std::string> values;
  for (const Option& option : bind_options(bird, kBirdFields)) values.push_back(option.value);
  EXPECT_THAT(values, ElementsAre("2", "0.2", "", "true", "brown", "", ""));
}

TEST(Options, SetTheirMembers) {
  const Bird bird =
      bird_with({{"wings", "3.0"}, {"weight", ".5"}, {"song", "1:30"}, {"talks", "Off"}, {"colour", "BLACK"}});
  EXPECT_EQ(std::tuple(bird.wings, bird.weight, bird.song, bird.talks, bird.colour),
            std::tuple(3, 0.5F, 90, false, Colour::black));
}

TEST(Options, ReplaceADefaultListAndThenAddToIt) {
  EXPECT_THAT(bird_with({{"food", "ants, worms"}, {"food", "seeds"}}).foods, ElementsAre("ants", "worms", "seeds"));
  EXPECT_THAT(bird_with({{"food", ""}}).foods, IsEmpty());
  EXPECT_THAT(bird_with({{"food", "None"}}).foods, IsEmpty());
  EXPECT_EQ(bird_with({{"friends", "Ada"}, {"friends", "Bo"}}).friends, "Ada, Bo");
}

TEST(Options, SayWhatTheyExpected) {
  EXPECT_ERROR(bird_with({{"wings", "1"}}), "wings: expected 0 or a whole number from 2 to 4, found \"1\"");
  EXPECT_ERROR(bird_with({{"wings", "2.5"}}), "whole number");
  EXPECT_ERROR(bird_with({{"weight", "nan"}}), "a number from 0 to 1");
  EXPECT_ERROR(bird_with({{"weight", ""}}), "found nothing");
  EXPECT_ERROR(bird_with({{"colour", "pink"}}), "expected black or brown");
  EXPECT_ERROR(bird_with({{"food", "a,b,c,d"}}), "at most 3 items");
  EXPECT_ERROR(bird_with({{"food", "berries"}}), "at most 5 bytes");
  EXPECT_ERROR(bird_with({{"beak", "1"}}), "there is no option \"beak\"");
  EXPECT_ERROR(require_in_range(Bird{.song = -1}, kBirdFields), "song: expected a time");
}

TEST(Options, CanBeRecordedForLater) {
  std::vector<OptionSetting> settings;
  const Options recording = record_options<Bird>(settings, kBirdFields);
  recording.at("food").set("ants");
  EXPECT_ERROR(recording.at("wings").set("9"), "from 2 to 4");
  recording.at("food").set("worms");
  EXPECT_THAT(bird_with(settings).foods, ElementsAre("ants", "worms"));
}

TEST(Options, TakeMillisecondsForAFrontThatWantsThem) {
  Bird bird{.song = 0.25};
  const Option option = in_milliseconds(bind_options(bird, kBirdFields).at("song"));
  EXPECT_EQ(option.value, "250");
  option.set("1500");
  EXPECT_EQ(bird.song, 1.5);
}

TEST(Seconds, AreReadAsPeopleWriteThem) {
  for (const char* text : {"90.5", "1:30.5", "0:01:30.5", "00:01:30,500"})
    EXPECT_EQ(rule::Seconds().parse(text), 90.5) << text;
  for (const char* bad : {"", ":", "1:", "1:2:3:4", "1m", "inf", "1e30", "-1", "1,500"}) {
    EXPECT_EQ(rule::Seconds().parse(bad), std::nullopt) << bad;
  }
}

// The C API and Python pass numbers as text, so that must lose nothing.
TEST(RangeProperty, ReadsBackEveryNumberThatIsPrinted) {
  std::mt19937_64 random(1);
  for (int trial = 0; trial < 2000; ++trial) {
    const std::uint64_t bits = random();
    EXPECT_EQ(rule::kSeed.parse(fmt::to_string(bits)), bits);
    const auto number = std::bit_cast<double>(bits);
    if (std::isnormal(number)) {
      EXPECT_EQ(rule::kAnyNumber.parse(fmt::to_string(number)), number);
    }
  }
}

}  // namespace
}  // namespace myna::test
