#include "asr/output/cues.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <limits>
#include <map>
#include <random>

#include "asr/output/articles.h"
#include "asr/output/channel_merger.h"
#include "asr/output/fields.h"
#include "segments.h"
#include "text/utf8.h"

namespace myna::test {
namespace {

using ::testing::ElementsAre;
using ::testing::Pair;

constexpr double kNever = std::numeric_limits<double>::infinity();
constexpr CueLayout kAsSpoken{.min_cue_duration = 0, .reading_speed = 0, .cue_gap = 0, .cue_hold = 0};

std::vector<Cue> cut(const std::vector<Segment>& segments, const CueLayout& layout = {}, double recording_end = kNever,
                     int ticks_per_second = 1000) {
  CueCutter cutter(layout, ticks_per_second);
  std::vector<Cue> cues;
  for (const Segment& segment : segments) std::ranges::move(cutter.add(segment), std::back_inserter(cues));
  std::ranges::move(cutter.finish(recording_end), std::back_inserter(cues));
  return cues;
}

std::vector<std::string> texts(const std::vector<Segment>& segments, const CueLayout& layout = {}) {
  std::vector<std::string> result;
  for (const Cue& cue : cut(segments, layout)) result.push_back(cue.text);
  return result;
}

std::vector<std::pair<double, double>> times(const std::vector<Cue>& cues) {
  std::vector<std::pair<double, double>> result(cues.size());
  std::ranges::transform(cues, result.begin(), [](const Cue& cue) { return std::pair(cue.start, cue.end); });
  return result;
}

std::string without_spaces(std::string text) {
  std::erase_if(text, [](char c) { return c == ' ' || c == '\n'; });
  return text;
}

TEST(Cues, EndWithSentencesAndAreTimedFromTheirOwnWords) {
  const std::vector<Cue> cues = cut({spoken(" The rain had stopped. We went out again.", 10, 0.5)}, kAsSpoken);
  ASSERT_EQ(cues.size(), 2);
  EXPECT_EQ(cues[0].text, "The rain had stopped.");
  EXPECT_EQ(std::tuple(cues[0].start, cues[0].end, cues[1].start, cues[1].end), std::tuple(10, 12, 12, 14));
}

TEST(Cues, AreHeldIntoTheSilenceButLeaveAGapBeforeTheNext) {
  const std::vector<Segment> segments{spoken(" The rain had stopped. We went out again.", 10, 0.5)};
  EXPECT_THAT(times(cut(segments)), ElementsAre(Pair(10, 11.916), Pair(12, 14.5)));
  EXPECT_THAT(times(cut(segments, {.cue_gap = 0.2, .cue_hold = 1})), ElementsAre(Pair(10, 11.8), Pair(12, 15)));
  EXPECT_THAT(times(cut(segments, {}, 14.2)), ElementsAre(Pair(10, 11.916), Pair(12, 14.2)));
}

TEST(Cues, CloseABlankThatWouldFlicker) {
  const auto first_end = [](double next) {
    return cut({spoken(" We went.", 0, 1), spoken(" It rained.", next)})[0].end;
  };
  EXPECT_EQ(first_end(2.9), 2.816);
  EXPECT_EQ(first_end(3.1), 2.5);
}

TEST(Cues, OfAWordWithNoLengthLastTheLeastDuration) {
  EXPECT_THAT(times(cut({spoken(" Hm.", 5, 0)})), ElementsAre(Pair(5, 5.834)));
  EXPECT_THAT(times(cut({spoken(" Hm.", 5, 0)}, {.min_cue_duration = 2})), ElementsAre(Pair(5, 7)));
  EXPECT_THAT(times(cut({spoken(" Hm.", 5, 0)}, {}, kNever, 100)), ElementsAre(Pair(5, 5.84)));
}

TEST(Cues, OfFastSpeechStayUntilTheyCanBeRead) {
  const std::vector<Segment> segments{spoken(" Nobody reads forty characters this fast.", 0, 0.1)};
  EXPECT_THAT(times(cut(segments)), ElementsAre(Pair(0, 2)));
  EXPECT_THAT(times(cut(segments, {.reading_speed = 10})), ElementsAre(Pair(0, 4)));
  EXPECT_THAT(times(cut(segments, {.max_cue_duration = 3, .reading_speed = 10})), ElementsAre(Pair(0, 3)));
}

TEST(Cues, AreNotHeldOverAnotherSpeakersSpeech) {
  const std::vector<Segment> call{said_by(0, spoken(" Are you there?", 0, 0.5)), said_by(1, spoken(" Yes.", 1.7))};
  EXPECT_THAT(times(cut(call)), ElementsAre(Pair(0, 1.616), Pair(1.7, 2.534)));
}

TEST(Cues, EndNoLineInAnArticle) {
  constexpr CueLayout kNarrow{.max_line_width = 16, .max_lines = 1};
  const auto in_language = [&](const char* language, std::string_view text) {
    Segment segment = spoken(text, 0, 1);
    segment.language = language;
    return texts({segment}, kNarrow);
  };
  EXPECT_THAT(in_language("en", " Everyone saw the extraordinary"), ElementsAre("Everyone saw the", "extraordinary"))
      << "the two words do not fit in a line";
  EXPECT_THAT(in_language("en", " Everyone saw THE kingfishers"), ElementsAre("Everyone saw", "THE kingfishers"));
  EXPECT_THAT(in_language("de", " Wir sahen einen Eisvogel."), ElementsAre("Wir sahen", "einen Eisvogel."));
  EXPECT_THAT(in_language("it", " Il canto degli uccellini."), ElementsAre("Il canto", "degli uccellini."));
  EXPECT_THAT(in_language("el", " Ακούσαμε Τους παπαγάλους"), ElementsAre("Ακούσαμε", "Τους παπαγάλους"));
}

TEST(Articles, DependOnTheLanguageAndOnWhatFollows) {
  EXPECT_TRUE(is_article(U"Die", "de"));
  EXPECT_FALSE(is_article(U"die", "en"));
  EXPECT_TRUE(is_article(U"¿El", "es"));
  EXPECT_FALSE(is_article(U"¿Él", "es"));
  EXPECT_TRUE(is_article(U"the", "ja")) << "as in a translation";
  EXPECT_FALSE(is_article(U"the,", "en"));
  EXPECT_FALSE(is_article(U"(", "en"));
}

TEST(Cues, KeepAnArticleWithItsNounAcrossAHesitation) {
  const auto after = [](double pause, const CueLayout& layout) {
    return texts({spoken(" We looked at the", 0, 0.5), spoken(" remote control.", 2 + pause, 0.5)}, layout);
  };
  EXPECT_THAT(after(1.5, {}), ElementsAre("We looked at the remote control."));
  EXPECT_THAT(after(1.5, {.bind_articles = false}), ElementsAre("We looked at the", "remote control."));
  EXPECT_THAT(after(10, {}), ElementsAre("We looked at the", "remote control.")) << "the speaker broke off";
}

TEST(Cues, AreGivenOutAsSoonAsTheNextSentenceStarts) {
  CueCutter cutter({});
  EXPECT_EQ(cutter.add(spoken(" The rain had stopped. We went")).size(), 1);
}

TEST(Cues, DoNotEndAtAbbreviations) {
  EXPECT_THAT(texts({spoken(" I saw old Mr. J. Doe in the U.S. today.")}),
              ElementsAre("I saw old Mr. J. Doe in the U.S. today."));
}

TEST(Cues, JoinASentenceTooBriefToRead) {
  EXPECT_THAT(texts({spoken(" Yes. I think so too.")}), ElementsAre("Yes. I think so too."));
}

TEST(Cues, JoinSegmentsOfOneSentence) {
  EXPECT_THAT(texts({spoken(" We went"), spoken(" out again.", 0.6)}), ElementsAre("We went out again."));
}

TEST(Cues, NeverSpanAPause) {
  EXPECT_THAT(texts({spoken(" one thing"), spoken(" another thing", 8), spoken(" a third", 16)}),
              ElementsAre("one thing", "another thing", "a third"));
}

TEST(Cues, CutALongSentenceAtItsClauseAndBalanceTheLines) {
  EXPECT_THAT(texts({spoken(" When the last of the boats had come home, the people of the village walked down to the "
                            "harbour to count them.")}),
              ElementsAre("When the last of the boats had come home,",
                          "the people of the village walked\ndown to the harbour to count them."));
}

TEST(Cues, BreakALineAtACommaNearItsMiddle) {
  EXPECT_THAT(texts({spoken(" If it rains tomorrow, we will all stay at home instead.")}),
              ElementsAre("If it rains tomorrow,\nwe will all stay at home instead."));
}

TEST(Cues, KeepAShortWordWithWhatFollows) {
  EXPECT_THAT(texts({spoken(" Everybody was waiting for a message from another planet")}),
              ElementsAre("Everybody was waiting\nfor a message from another planet"));
}

TEST(Cues, CountCharactersNotBytes) {
  EXPECT_THAT(texts({spoken(" Съешь же ещё этих булок")}, {.max_line_width = 23, .max_lines = 1}),
              ElementsAre("Съешь же ещё этих булок"));
}

TEST(Cues, CutChineseAtItsPunctuationAndAddNoSpaces) {
  EXPECT_THAT(texts({spoken("今天|天气|很好，|我们|一起|去|公园|散步|吧。|你|觉得|怎么|样？")}, {.max_line_width = 12}),
              ElementsAre("今天天气很好，\n我们一起去公园散步吧。", "你觉得怎么样？"));
}

TEST(Cues, SplitUnspacedTextWithoutStrandingPunctuation) {
  Segment segment{.start = 0, .end = 5, .text = "あいう、えお「かき」くけこ。"};
  for (const std::string& text : texts({segment}, {.max_line_width = 3, .max_lines = 1})) {
    EXPECT_LE(count_characters(text), 3) << text;
    EXPECT_FALSE(text.starts_with("、") || text.starts_with("」") || text.starts_with("。") || text.ends_with("「"));
  }
}

TEST(Cues, KeepAWordWholeHoweverNarrowTheLine) {
  EXPECT_THAT(texts({spoken(" a well|-known 1|,000")}, {.max_line_width = 1, .max_lines = 1}),
              ElementsAre("a", "well-known", "1,000"));
}

TEST(Cues, MarkATurnWithADash) {
  EXPECT_THAT(texts({ending_turn(spoken(" Ready")), spoken(" Yes", 0.3)}), ElementsAre("Ready", "- Yes"));
}

TEST(Cues, OfAnInterruptionStayInOrderOfTime) {
  EXPECT_THAT(
      texts({said_by(0, spoken(" I went there first. Then I came back.", 0, 0.5)), said_by(1, spoken(" Really?", 1))}),
      ElementsAre("I went there first.", "Really?", "Then I came back."));
}

std::vector<Segment> random_speech(std::mt19937& random, std::optional<int> speaker) {
  constexpr std::array kWords{" a",    " the", " word", " longish", " naïve,", " end.",
                              " why?", " Dr.", " 42",   "|日本",    "|語。"};
  std::vector<Segment> segments;
  double time = 0;
  for (std::size_t count = random() % 12; count > 0; --count) {
    std::string text = " so";
    for (std::size_t words = random() % 30; words > 0; --words) text += kWords.at(random() % kWords.size());
    const double pause = std::array{0.0, 0.0, 0.3, 5.0}.at(random() % 4);
    segments.push_back(spoken(text, time + pause, std::array{0.0, 0.1, 0.3, 0.7}.at(random() % 4)));
    segments.back().speaker = speaker;
    time = segments.back().end;
  }
  return segments;
}

std::vector<Segment> random_recording(std::mt19937& random, bool is_call) {
  const std::vector<Segment> first = random_speech(random, is_call ? std::optional(0) : std::nullopt);
  const std::vector<Segment> second = is_call ? random_speech(random, 1) : std::vector<Segment>();
  std::vector<Segment> segments;
  std::ranges::merge(first, second, std::back_inserter(segments), {}, &Segment::start, &Segment::start);
  return segments;
}

// One voice at a time, as diarization leaves a mono recording.
std::vector<Segment> random_conversation(std::mt19937& random, int speakers) {
  std::vector<Segment> segments = random_speech(random, std::nullopt);
  if (speakers == 1) return segments;
  for (Segment& segment : segments) segment.speaker = random() % speakers;
  return segments;
}

void expect_fits(const Cue& cue, const CueLayout& layout) {
  const std::vector<std::string> lines = lines_of(label_prefix(cue.speaker) + cue.text);
  EXPECT_LE(std::ssize(lines), layout.max_lines) << cue.text;
  for (const std::string& line : lines) {
    EXPECT_LE(count_characters(line), layout.max_line_width) << line;
    EXPECT_EQ(line, trim(line));
    EXPECT_NE(line, "");
  }
  EXPECT_LT(cue.start, cue.end);
  EXPECT_LE(cue.end - cue.start, layout.max_cue_duration + 1e-9);
}

TEST(CuesProperty, KeepAllTheTextWithinTheLayoutAndInOrder) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 200; ++trial) {
    const CueLayout layout{.max_line_width = 20 + trial % 40, .max_lines = 1 + trial % 3};
    const std::vector<Segment> segments = random_recording(random, trial % 2 == 0);

    std::map<std::string, std::string> said;
    std::map<std::string, std::string> shown;
    std::map<std::string, double> shown_until;
    for (const Segment& segment : segments) said[speaker_label(segment.speaker, "")] += without_spaces(segment.text);
    const std::vector<Cue> cues = cut(segments, layout);
    for (const Cue& cue : cues) {
      expect_fits(cue, layout);
      EXPECT_GE(cue.start, std::exchange(shown_until[cue.speaker], cue.end));
      shown[cue.speaker] += without_spaces(cue.text);
    }
    EXPECT_EQ(shown, said);
    EXPECT_TRUE(std::ranges::is_sorted(cues, {}, &Cue::start));
  }
}

// The rules as a broadcaster's checker would apply them to `cue`, given the start of the next cue.
void expect_readable(const Cue& cue, double next_start, const CueLayout& layout, double tick) {
  constexpr double kRounding = 1e-9;
  const double shown = cue.end - cue.start, silence = next_start - cue.end;
  const auto characters = static_cast<double>(count_characters(label_prefix(cue.speaker) + cue.text));
  const double breaks = static_cast<double>(std::ranges::count(cue.text, '\n'));  // Some stand for no space.
  const double needed = std::max(layout.min_cue_duration, (characters - breaks) / layout.reading_speed);
  EXPECT_LE(shown, layout.max_cue_duration + kRounding);
  if (next_start - cue.start >= 2 * (layout.cue_gap + tick) + 2 * tick) {
    EXPECT_GE(silence, layout.cue_gap - kRounding) << cue.text;
  }
  if (shown < std::min(needed, layout.max_cue_duration) - kRounding) {
    EXPECT_LT(silence, layout.cue_gap + tick) << cue.text;
  }
}

TEST(CuesProperty, NeverOverlapAndAreNeitherShortNorFastWhileThereIsSilenceToUse) {
  std::mt19937 random(4);
  const auto any_of = [&](std::initializer_list<double> values) { return values.begin()[random() % values.size()]; };
  for (int trial = 0; trial < 300; ++trial) {
    const CueLayout layout{.min_cue_duration = any_of({0, 5.0 / 6, 2}),
                           .max_cue_duration = any_of({3, 7}),
                           .reading_speed = any_of({9, 17, 20}),
                           .cue_gap = any_of({0, 2.0 / 24, 0.3}),
                           .cue_hold = any_of({0, 0.5, 2})};
    const int ticks_per_second = trial % 3 == 0 ? 100 : 1000;
    const std::vector<Cue> cues = cut(random_conversation(random, 1 + trial % 4), layout, kNever, ticks_per_second);
    for (auto cue = cues.begin(); cue != cues.end(); ++cue) {
      const auto next = cue + 1;
      if (next != cues.end()) {
        EXPECT_LE(cue->end, next->start);
      }
      expect_readable(*cue, next == cues.end() ? kNever : next->start, layout, 1.0 / ticks_per_second);
    }
  }
}

TEST(CuesProperty, EndNoLineInAnArticleWhoseNounFollows) {
  constexpr std::array kPhrases{" the word", " a", " The longish end.", " naïve,", " an owl", " why?", " yes"};
  std::mt19937 random(5);
  for (int trial = 0; trial < 200; ++trial) {
    std::string text;
    for (int count = 0; count < 40; ++count) text += kPhrases.at(random() % kPhrases.size());
    // Each word is a segment of its own, and a pause may follow any of them.
    std::vector<Segment> segments;
    for (const Word& word : spoken(text + " end.").words) {
      const double start = segments.empty() ? 0 : segments.back().end + (random() % 8 == 0 ? 1 : 0);
      segments.push_back(spoken(word.text, start, 0.2));
    }
    for (const Cue& cue : cut(segments, {.max_line_width = 30 + trial % 20, .max_lines = 1 + trial % 2})) {
      for (const std::string& line : lines_of(cue.text))
        EXPECT_THAT(line, ::testing::Not(::testing::ContainsRegex("(^| )(a|an|the|The)$")));
    }
  }
}

TEST(ChannelMerger, WaitsOnlyForAChannelThatCouldSpeakEarlier) {
  ChannelMerger merger(2);
  merger.add(0, {spoken(" early", 1), spoken(" late", 9)}, 10);
  EXPECT_TRUE(merger.take().empty());
  merger.add(1, {}, 5);
  EXPECT_THAT(merger.take(), ElementsAre(::testing::Field(&Segment::text, " early")));
}

TEST(ChannelMergerProperty, GivesEverySegmentOnceInOrderWhateverTheArrival) {
  std::mt19937 random(2);
  for (int trial = 0; trial < 100; ++trial) {
    std::array<std::vector<Segment>, 3> channels;
    std::vector<int> arrivals;
    std::vector<double> expected;
    for (int channel = 0; channel < 3; ++channel) {
      channels.at(channel) = random_speech(random, channel);
      arrivals.insert(arrivals.end(), channels.at(channel).size() + 1, channel);
      std::ranges::transform(channels.at(channel), std::back_inserter(expected), &Segment::start);
    }
    std::ranges::shuffle(arrivals, random);
    std::ranges::sort(expected);

    ChannelMerger merger(3);
    std::vector<double> starts;
    for (const int channel : arrivals) {
      std::vector<Segment>& left = channels.at(channel);
      if (left.empty()) {
        merger.add(channel, {}, std::numeric_limits<double>::infinity());
      } else {
        merger.add(channel, {left.front()}, left.front().end);
        left.erase(left.begin());
      }
      std::ranges::transform(merger.take(), std::back_inserter(starts), &Segment::start);
    }
    EXPECT_EQ(starts, expected);
  }
}

}  // namespace
}  // namespace myna::test
