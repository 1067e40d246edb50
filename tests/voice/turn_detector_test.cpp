#include "voice/turn_detector.h"

#include <gtest/gtest.h>

#include <random>

namespace myna::voice {
namespace {

// A frame is speech (#), silence (.) or between the two thresholds (~). The result has a letter for each change,
// and E where the turn ends.
std::string changes(std::string_view frames, const TurnOptions& options = {.silence = 0.25}) {
  TurnDetector detector(options);
  std::string marks;
  for (const char frame : frames) {
    const TurnDetector::Change change = detector.push(frame == '#' ? 0.9F : frame == '~' ? 0.4F : 0.1F);
    marks += detector.must_end() ? 'E' : " SFPR"[static_cast<int>(change)];
    if (detector.must_end()) detector.end_turn();
  }
  return marks;
}

TEST(TurnDetector, StartsPausesAndEnds) {
  EXPECT_EQ(changes("..####........."),  //
            "   S  F  P   E ");
}

TEST(TurnDetector, IgnoresClicksAndMurmurs) { EXPECT_EQ(changes(".#..#.~~~~#~"), std::string(12, ' ')); }

TEST(TurnDetector, OnlyFaltersAtGapsWithinWords) {
  EXPECT_EQ(changes("##...#~~~~~~~~~~#"),  //
            " SF  R           ");
}

TEST(TurnDetector, CountsTheSilenceAfreshWhenSpeechResumes) {
  EXPECT_EQ(changes("##.......#..~~...."),  //
            " SF  P   RF  P   E");
}

TEST(TurnDetector, FollowsItsThreshold) { EXPECT_EQ(changes("~~", {.threshold = 0.3F}), " S"); }

TEST(TurnDetector, LeavesTheEndOpenWhileItHasPatience) {
  TurnDetector detector({.silence = 0.5, .patience = 2});
  detector.push(1);
  detector.push(1);
  while (!detector.may_end()) detector.push(0);
  EXPECT_NEAR(detector.silence(), 0.516, 0.016);
  while (!detector.must_end()) detector.push(0);
  EXPECT_NEAR(detector.silence(), 2.016, 0.016);
}

// A transcript is final only at the pause, so a turn that ended without one would never get its text.
TEST(TurnDetector, AlwaysPausesBeforeTheEnd) {
  std::mt19937 random(1);
  int turns = 0;
  for (const double silence : {0.0, 0.1, 0.2, 0.5}) {
    TurnDetector detector({.silence = silence});
    bool is_paused = false;
    for (int run = 0; run < 1000; ++run) {
      const float probability = std::uniform_real_distribution<float>()(random);
      for (auto frames = random() % 20; frames > 0; --frames) {
        const TurnDetector::Change change = detector.push(probability);
        if (change != TurnDetector::Change::none) is_paused = change == TurnDetector::Change::paused;
        if (!detector.must_end()) continue;
        ASSERT_TRUE(is_paused);
        detector.end_turn();
        ++turns;
      }
    }
  }
  EXPECT_GT(turns, 100);
}

}  // namespace
}  // namespace myna::voice
