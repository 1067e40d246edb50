#include <cmath>
#include <numbers>

#include "asr/live_captioner.h"
#include "asr/speech.h"
#include "support/numbers.h"
#include "text/grammar/grammar.h"

namespace myna::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::StartsWith;

// NOLINTNEXTLINE(misc-multiple-inheritance): the fixture is a listener, so that tests read as its calls.
class Transcription : public testing::Test, public Listener {
 protected:
  TranscribeOptions options{.languages = {"en"}};
  Samples young_man = austen("0880");  // He was not an ill-disposed young man.
  Samples selfish = austen("0890");    // Unless to be rather cold-hearted and rather selfish is to be ill-disposed.
  Samples himself = austen("0930");    // He might even have been made amiable himself.
};

TEST_F(Transcription, SilenceGivesNothing) {
  EXPECT_THAT(transcribe({}, options), IsEmpty());
  EXPECT_THAT(transcribe(silence(40), options), IsEmpty());
  options.vad.reset();
  EXPECT_THAT(transcribe(silence(40), options), IsEmpty());
}

TEST_F(Transcription, SpeechAfterLongSilenceIsTimedAfterIt) {
  for (const bool word_times : {false, true}) {
    options.word_times = word_times;
    const auto segments = transcribe(join({silence(30), young_man}), options);
    ASSERT_THAT(plain_text(segments), StartsWith("he was not"));
    EXPECT_NEAR(word_times ? segments.front().words.at(0).start : segments.front().start, 30.2, 0.2);
  }
}

TEST_F(Transcription, WithoutVadNoWordSwallowsASilence) {
  options.vad.reset();
  options.word_times = true;
  EXPECT_GT(transcribe(join({silence(15), young_man}), options).at(0).words.at(0).start, 14.5);
}

TEST_F(Transcription, NoSegmentSpansAPause) {
  const Samples phrase = clip("cards/001.wav");
  const auto segments = transcribe(join({phrase, silence(8), cut(young_man, 0, 1.1), silence(8), himself}), options);
  EXPECT_GE(segments.size(), 3);
  for (const Segment& segment : segments) EXPECT_LT(segment.end - segment.start, 4) << segment.text;
}

TEST_F(Transcription, NumbersHaveTimes) {
  options.word_times = true;
  options.prompt = "2 of diamonds, 9 of diamonds,";
  options.start_time = 100;
  int numbers = 0;
  for (const Segment& segment : transcribe(clip("cards/005.wav"), options)) {
    for (const Word& word : segment.words) {
      if (word.text.find_first_of("0123456789") == std::string::npos) continue;
      ++numbers;
      EXPECT_GE(word.start, 100);
      EXPECT_GT(word.end - word.start, 0.05);
      EXPECT_GT(word.probability, 0.1);
    }
  }
  EXPECT_GE(numbers, 2);
}

TEST_F(Transcription, NoiseAndTonesAddNoText) {
  std::mt19937 random(2);
  Samples tone = silence(60);
  for (std::size_t i = 0; i < tone.size(); ++i)
    tone[i] = 0.2F * static_cast<float>(std::sin(2 * std::numbers::pi * 440 * static_cast<double>(i) / kSpeechRate));
  for (const Samples& between : {silence(60), random_floats(random, tone.size(), 0.003F), tone}) {
    const std::string heard = text(join({young_man, between, himself, silence(45)}), options);
    EXPECT_THAT(heard, AllOf(StartsWith("he was not"), HasSubstr("young man he might"), EndsWith("himself")));
  }
}

TEST_F(Transcription, APhraseSaidTwentyTimesIsKeptTwentyTimes) {
  const std::vector<std::pair<Samples, std::string>> phrases{
      {young_man, "young man"}, {clip("cards/001.wav"), "of clubs"}, {cut(young_man, 0.2, 1.1), "was not"}};
  for (const auto& [phrase, words] : phrases) {
    for (const double gap : {0.0, 0.5}) {
      Samples repeated;
      for (int i = 0; i < 20; ++i) repeated = join({repeated, phrase, silence(gap)});
      const std::string heard = text(repeated, options);
      EXPECT_EQ(occurrences(heard, words), 20) << heard;
    }
  }
}

TEST_F(Transcription, AShortWordIsHeard) {
  const Samples word = cut(himself, 2.3, 2.9);
  EXPECT_EQ(text(word, options), "himself");
  EXPECT_EQ(text(join({silence(5), word, silence(5)}), options), "himself");
}

TEST_F(Transcription, AQuietPassageIsKept) {
  for (const float decibels : {-15.0F, -25.0F, -30.0F}) {
    const std::string heard = text(join({young_man, scaled(selfish, decibels), himself}), options);
    EXPECT_THAT(heard, AllOf(HasSubstr("young man"), HasSubstr("cold hearted"), EndsWith("himself")));
  }
}

TEST_F(Transcription, ThePromptNeverLeaksNorHidesSpeech) {
  std::mt19937 random(3);
  const Samples noise = random_floats(random, 5 * kSpeechRate, 0.01F);
  for (const auto& vad_options : {options.vad, std::optional<VadOptions>()}) {
    options.vad = vad_options;
    options.prompt = "Welcome to the Zanzibar podcast. Welcome to the Zanzibar podcast.";
    EXPECT_THAT(text(join({noise, cut(himself, 0.2, 0.45), noise}), options), Not(HasSubstr("zanzibar")));
    EXPECT_THAT(text(join({young_man, noise}), options), AllOf(HasSubstr("young man"), Not(HasSubstr("zanzibar"))));
    options.prompt = "He was not an ill-disposed young man.";
    EXPECT_EQ(occurrences(text(join({young_man, himself}), options), "young man"), 1);
  }
}

TEST_F(Transcription, AnOverlongPromptIsTrimmedWithAWarning) {
  for (int i = 0; i < 300; ++i) options.prompt += fmt::format("Item {}. ", i);
  EXPECT_THAT(text(young_man, options), HasSubstr("young man"));
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("only the last 223")));
}

TEST_F(Transcription, HotwordsLastTheWholeFile) {
  const Samples twice = join({young_man, austen("0870"), silence(31), himself, austen("0870")});
  EXPECT_EQ(occurrences(text(twice, options), "jon dashwood"), 0);
  options.hotwords = "Mr. Jon Dashwood";
  EXPECT_EQ(occurrences(text(twice, options), "jon dashwood"), 2);
  EXPECT_THAT(text(austen("0870"), options), HasSubstr("dashwood had then"));  // Speech may begin with them.
}

TEST_F(Transcription, AGrammarGivesACommandForEachStretch) {
  options.grammar = std::make_shared<Grammar>(R"(root ::= ("four" | "seven" | "ten") " of " ("clubs" | "hearts"))");
  const auto segments = transcribe(join({clip("cards/001.wav"), silence(1), clip("cards/003.wav")}), options);
  ASSERT_EQ(segments.size(), 2);
  EXPECT_EQ(plain_text(std::span(segments).first(1)), "ten of clubs");
  EXPECT_EQ(plain_text(std::span(segments).last(1)), "seven of clubs");
}

TEST_F(Transcription, AnUnfinishedSentenceOfTheGrammarIsLeftOut) {
  options.grammar = std::make_shared<Grammar>(R"(root ::= "ten " {300} "of clubs")");
  EXPECT_THAT(transcribe(clip("cards/001.wav"), options), IsEmpty());
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("no sentence of the grammar")));
}

TEST_F(Transcription, AFirstWordDoesNotSettleTheLanguage) {
  const auto japanese = shared_path("speech/fleurs/fleurs_ja_1837_clip4.wav");
  SKIP_WITHOUT(japanese);
  const auto segments = transcribe(join({young_man, silence(31), clip(japanese.string())}), {});
  EXPECT_EQ(segments.at(0).language, "en");
  EXPECT_EQ(segments.back().language, "ja");
}

TEST_F(Transcription, AShortlistLimitsTheLanguage) {
  options.languages = {"German", "nl"};
  transcribe(clip("cards/001.wav"), options);
  EXPECT_THAT(language, testing::AnyOf("de", "nl"));
  options.languages = {"de", "en"};
  transcribe(young_man, options);
  EXPECT_EQ(language, "en");
  options.languages = {"elvish"};
  EXPECT_ERROR(transcribe(young_man, options), "'elvish'");
}

TEST_F(Transcription, WithoutVadWindowsFollowEachOther) {
  options.vad.reset();
  options.word_times = true;
  const Samples all = join(
      {austen("0870"), young_man, selfish, austen("0920"), himself, silence(2), austen("0870"), clip("cards/005.wav")});
  const std::string heard = text(all, options);
  EXPECT_EQ(occurrences(heard, "leisure to consider"), 2) << heard;
  EXPECT_THAT(heard, AllOf(HasSubstr("more respectable"), EndsWith("of hearts")));
}

TEST_F(Transcription, FallbackRaisesTheTemperatureAndSeedsRepeat) {
  options.search.temperature = 0.6F;
  options.search.min_log_probability = 0;
  const auto segments = transcribe(young_man, options);
  ASSERT_THAT(plain_text(segments), HasSubstr("young man"));
  EXPECT_GE(segments.front().temperature, 0.6F);
  EXPECT_EQ(transcribe(young_man, options).front().average_log_probability, segments.front().average_log_probability);

  options.search = {.beam_size = 1, .max_compression_ratio = 100, .min_log_probability = 0, .no_speech_threshold = 0};
  EXPECT_THAT(transcribe(young_man, options), IsEmpty());
}

TEST_F(Transcription, ARecordingIsTheSameAloneAsInABatch) {
  const std::vector<Samples> clips{young_man, selfish, himself};
  Transcriber transcriber(*ops, whisper, &vad);
  std::vector<std::shared_ptr<Recording>> recordings;
  for (int i = 0; i < 4; ++i) {
    recordings.push_back(transcriber.open(options));
    recordings.back()->push(clips[i % 3]);
    recordings.back()->finish();
  }
  for (int i = 0; i < 7; ++i) ASSERT_TRUE(transcriber.step());
  recordings.pop_back();  // Cancelled while it decodes.
  while (transcriber.step()) continue;
  for (int i = 0; i < 3; ++i) {
    EXPECT_NEAR(recordings[i]->take_segments().at(0).average_log_probability,
                transcribe(clips[i], options).at(0).average_log_probability,
                testing_gpu() ? 0.01 : 0);  // A GPU encodes them together, which may round differently.
  }
}

// With more threads the VAD runs ahead, several windows are encoded at once, and searches advance in parallel.
TEST_F(Transcription, IsTheSameOnAnyNumberOfThreads) {
  const auto load = [](Ops& cpu) { return std::make_unique<Whisper>(cpu, whisper_tiny(), Precision::int8); };
  const Samples samples = join({young_man, silence(1), selfish, silence(1), himself, silence(1), selfish, young_man});
  const TranscribeOptions short_windows{.word_times = true, .audio_context = 384};
  const std::string expected = transcribed_on(1, load, samples, short_windows);
  EXPECT_EQ(occurrences(expected, "selfish"), 2);
  for (const int threads : {7, 24})
    EXPECT_EQ(transcribed_on(threads, load, samples, short_windows), expected) << threads;
}

TEST_F(Transcription, LongPromptsTakeTurnsWithDecodingWindows) {
  TranscribeOptions prompted = options;
  prompted.search.beam_size = 1;
  for (int i = 0; i < 40; ++i) prompted.prompt += "Norland Park. ";
  Transcriber transcriber(*ops, whisper, &vad);
  const std::array recordings{transcriber.open(options), transcriber.open(prompted), transcriber.open(prompted)};
  for (const auto& recording : recordings) {
    recording->push(young_man);
    recording->finish();
  }
  while (transcriber.step()) continue;
  for (const auto& recording : recordings) EXPECT_THAT(plain_text(recording->take_segments()), EndsWith("young man"));
}

TEST_F(Transcription, LiveCaptionsCommitEachPhraseOnceAndSoon) {
  const Samples stream = join({young_man, silence(1), himself, silence(1)});
  LiveCaptioner captioner(*ops, whisper, vad, options);
  std::vector<Segment> committed;
  int guesses = 0;
  for (int tenth = 0; tenth < static_cast<int>(10 * seconds(stream)); ++tenth) {
    captioner.push(cut(stream, tenth / 10.0, (tenth + 1) / 10.0));
    while (captioner.step()) continue;
    const LiveUpdate update = captioner.take_update();
    guesses += update.tentative.value_or("").empty() ? 0 : 1;
    for (const Segment& segment : update.committed) {
      EXPECT_LT((tenth + 1) / 10.0 - segment.end, 1);
      committed.push_back(segment);
    }
  }
  captioner.finish();
  EXPECT_FALSE(captioner.step());
  EXPECT_GE(guesses, 4);
  expect_sound_times(committed, seconds(stream));
  EXPECT_THAT(plain_text(committed),
              AllOf(StartsWith("he was not"), HasSubstr("young man he might"), EndsWith("himself")));
}

}  // namespace
}  // namespace myna::test
