// Clustering and the labelling of words, on made-up voices.
#include "asr/speakers/clustering.h"

#include <gmock/gmock.h>

#include <numeric>

#include "asr/speakers/word_speakers.h"
#include "support/numbers.h"

namespace myna::test {
namespace {

using speakers::VoiceClusters;
using speakers::VoicePrint;
using ::testing::ElementsAre;
using ::testing::Pair;
using ::testing::SizeIs;

std::vector<float> unit(std::vector<float> vector) {
  const float length = std::sqrt(std::inner_product(vector.begin(), vector.end(), vector.begin(), 0.0F));
  for (float& value : vector) value /= length;
  return vector;
}

// Voices are random directions, and their snippets have noise as real ones do.
struct Meeting {
  Meeting(int seed, int count) : random(seed) {
    for (int i = 0; i < count; ++i) voices.push_back(unit(random_floats(random, 192)));
  }

  void say(int voice, double seconds) {
    std::vector<float> heard = unit(random_floats(random, 192));
    for (std::size_t i = 0; i < heard.size(); ++i)
      heard[i] += voices[voice][i] * static_cast<float>(std::sqrt(seconds / 1.2));
    const int start = std::exchange(frame, frame + speakers::to_frames(seconds));
    clusters.add({.ranges = {{start, frame}}, .embedding = unit(heard)}, {});
  }

  void talk(int snippets) {
    for (int i = 0; i < snippets; ++i) say(i % static_cast<int>(voices.size()), random_int(random, 6, 30) / 10.0);
  }

  std::mt19937 random;
  std::vector<std::vector<float>> voices;
  VoiceClusters clusters;
  int frame = 0;
};

TEST(VoiceClusters, FindEveryVoiceInShortAndLongRecordings) {
  for (int seed = 0; seed < 10; ++seed) {
    Meeting meeting(seed, 1 + seed);
    meeting.talk(seed % 3 == 0 ? 900 : 50);
    const std::vector<VoicePrint> found = meeting.clusters.speakers({});
    ASSERT_THAT(found, SizeIs(meeting.voices.size())) << seed;
    std::vector<VoicePrint> truths;
    truths.reserve(meeting.voices.size());
    for (const std::vector<float>& voice : meeting.voices) truths.emplace_back(voice, 1e3F);
    EXPECT_EQ(std::ranges::count(match_voices(truths, found, 0.85F), std::optional<int>()), 0) << seed;
  }
}

TEST(VoiceClusters, KeepToTheCountThatIsGiven) {
  Meeting meeting(1, 4);
  meeting.talk(40);
  EXPECT_THAT(meeting.clusters.speakers({2, 2}), SizeIs(2));
  EXPECT_THAT(meeting.clusters.speakers({2, 5}), SizeIs(4));
  EXPECT_THAT(meeting.clusters.speakers({6, 9}), SizeIs(6));
  EXPECT_THAT(VoiceClusters().speakers({3, 3}), SizeIs(0));
}

TEST(VoiceClusters, TakeAQuestionInALectureForASpeakerButNotALaugh) {
  Meeting meeting(2, 3);
  for (int i = 0; i < 300; ++i) meeting.say(0, 2.5);
  meeting.say(1, 0.7);
  EXPECT_THAT(meeting.clusters.speakers({}), SizeIs(1));
  meeting.say(2, 3.5);
  EXPECT_THAT(meeting.clusters.speakers({}), SizeIs(2));
}

TEST(VoiceClusters, PartTwoLikeVoicesOnlyIfBothAreKnownAndPresent) {
  Meeting meeting(3, 3);
  for (const int like : {1, 2}) {
    for (std::size_t i = 0; i < 192; ++i) meeting.voices[like][i] += 1.2F * meeting.voices[0][i];
    meeting.voices[like] = unit(meeting.voices[like]);
  }
  for (int i = 0; i < 10; ++i) meeting.say(i % 2, 2.5);
  const auto known = [&](int first, int second) {
    return std::vector{VoicePrint(meeting.voices[first], 1e3F), VoicePrint(meeting.voices[second], 1e3F)};
  };
  EXPECT_THAT(meeting.clusters.speakers({}), SizeIs(1));
  EXPECT_THAT(meeting.clusters.speakers({}, known(0, 1)), SizeIs(2));
  EXPECT_THAT(meeting.clusters.speakers({}, known(0, 2)), SizeIs(1));
}

TEST(SpeakerCount, IsANumberOrARange) {
  const auto range = [](std::string_view text) {
    const SpeakerCount count = parse_speaker_count(text).value_or(SpeakerCount{0, 0});
    return std::pair(count.least, count.most);
  };
  EXPECT_THAT(range("Auto"), Pair(1, 64));
  EXPECT_THAT(range("3"), Pair(3, 3));
  EXPECT_THAT(range("2-5"), Pair(2, 5));
  for (const char* text : {"", "0", "65", "5-2", "2-", "-2", "1-2-3", "two"})
    EXPECT_THAT(range(text), Pair(0, 0)) << text;
}

// Each word is a token, and lasts 0.4 s.
Segment said(const std::vector<std::string>& words) {
  Segment segment;
  for (const std::string& word : words) {
    segment.words.push_back({word, segment.end, segment.end + 0.4});
    segment.tokens.push_back({.bytes = word});
    segment.text += word;
    segment.end += 0.4;
  }
  return segment;
}

std::vector<std::pair<int, std::string>> labelled(const Segment& segment, const std::vector<SpeakerTurn>& turns) {
  std::vector<std::pair<int, std::string>> parts;
  for (const Segment& part : with_speakers({&segment, 1}, turns))
    parts.emplace_back(part.speaker.value_or(-1), part.text);
  return parts;
}

TEST(WordSpeakers, ChangeBetweenSentencesThoughTheTimesAreALittleOff) {
  EXPECT_THAT(labelled(said({" Are", " you", " there?", " I", " am."}), {{0, 1.45, 0}, {1.45, 2, 1}}),
              ElementsAre(Pair(0, " Are you there?"), Pair(1, " I am.")));
}

TEST(WordSpeakers, FollowOneSpeakerThroughAnothersYeah) {
  const Segment segment = said({" We", " should", " go", " there", " now."});
  const std::vector<SpeakerTurn> turns{{0, 2, 0, "Ada"}, {0.8, 1.2, 1}};
  const std::vector<Segment> parts = with_speakers({&segment, 1}, turns);
  ASSERT_THAT(parts, SizeIs(1));
  EXPECT_EQ(parts[0].speaker_name, "Ada");
  for (const Word& word : parts[0].words) EXPECT_EQ(word.overlapped, word.text == " go");
}

TEST(WordSpeakers, TakeTheNearestTurnIfNoneIsNear) {
  EXPECT_THAT(labelled(said({" Hello."}), {{30, 31, 1}, {40, 41, 0}}), ElementsAre(Pair(1, " Hello.")));
  EXPECT_THAT(labelled(said({" Hello."}), {}), ElementsAre(Pair(0, " Hello.")));
  EXPECT_THAT(labelled({.start = 5, .end = 6, .text = " Hi."}, {{0, 5, 0}, {5, 6, 1}}), ElementsAre(Pair(1, " Hi.")));
}

TEST(WordSpeakers, LoseNoTextAndKeepTheTimesInOrder) {
  std::mt19937 random(3);
  for (int round = 0; round < 200; ++round) {
    std::vector<std::string> words(random_int(random, 1, 20));
    for (std::string& word : words) word = std::array{" so", " yes.", " well,", "我", "。"}[random_int(random, 0, 4)];
    std::vector<SpeakerTurn> turns;
    for (int tenths = 0, length = 0; tenths < 80; tenths += length + random_int(random, 0, 15)) {
      length = random_int(random, 1, 20);
      turns.push_back({tenths / 10.0, (tenths + length) / 10.0, random_int(random, 0, 3)});
    }
    const Segment segment = said(words);
    std::string text;
    double time = 0;
    for (const Segment& part : with_speakers({&segment, 1}, turns)) {
      std::string of_tokens;
      for (const TimedToken& token : part.tokens) of_tokens += token.bytes;
      EXPECT_EQ(of_tokens, part.text);
      EXPECT_GE(part.start, std::exchange(time, part.end));
      text += part.text;
    }
    EXPECT_EQ(text, segment.text);
  }
}

}  // namespace
}  // namespace myna::test
