#include <algorithm>
#include <chrono>
#include <thread>

#include "asr/languages.h"
#include "asr/live_captioner.h"
#include "asr/recognizer.h"
#include "asr/speech.h"
#include "ops/cpu/cpu_ops.h"
#include "text/grammar/grammar.h"

// The parts of transcription that know no model, driven by a recogniser that has no network.
namespace myna::test {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::Field;
using testing::SizeIs;

constexpr int kLongestWindow = to_samples(8);

// Takes a step for each second of its window. Then it writes one segment, in French from 40 s on, or hands the two
// halves of a window of over 6 s to new jobs.
class FakeJob final : public WindowJob {
 public:
  FakeJob(Window window, WindowKind kind) : WindowJob(std::move(window)), kind_(kind) {
    EXPECT_LE(this->window().length(), kLongestWindow);
  }

  using WindowJob::mark_started;

  void step() {
    const int length = window().length();
    if (to_samples(++steps_) < length) return;
    if (length > to_samples(6) && kind_ == WindowKind::complete) {
      return finish({std::make_shared<FakeJob>(window().slice({0, length / 2}), kind_),
                     std::make_shared<FakeJob>(window().slice({length / 2, length}), kind_)});
    }
    const SampleSpan place = window().place_phrase({0, length});
    finish({Segment{.start = to_seconds(place.begin),
                    .end = to_seconds(place.end),
                    .text = kind_ == WindowKind::guess ? " guess" : " text",
                    .language = to_seconds(place.begin) < 40 ? "de" : "fr"}});
  }

 private:
  WindowKind kind_;
  int steps_ = 0;
};

class FakeRecordingState final : public RecordingState {
 public:
  using RecordingState::RecordingState;

  std::shared_ptr<WindowJob> make_job(Window window, WindowKind kind) override {
    return std::make_shared<FakeJob>(std::move(window), kind);
  }
};

class FakeBatch final : public WindowBatch {
 public:
  int wanted_windows() const override { return 3 - static_cast<int>(jobs_.size()); }

  bool admit(std::span<const std::shared_ptr<WindowJob>> jobs) override {
    EXPECT_LE(std::ssize(jobs), wanted_windows());
    for (const auto& job : jobs) jobs_.emplace_back(std::static_pointer_cast<FakeJob>(job)).lock()->mark_started();
    return !jobs.empty();
  }

  bool step() override {
    const bool has_work = !jobs_.empty();
    for (const auto& job : jobs_) {
      if (const auto alive = job.lock()) alive->step();
    }
    std::erase_if(jobs_, [](const auto& job) { return job.expired() || job.lock()->done(); });
    return has_work;
  }

 private:
  std::vector<std::weak_ptr<FakeJob>> jobs_;
};

class FakeRecognizer final : public Recognizer {
 public:
  const RecognizerAbilities& abilities() const override { return abilities_; }
  std::shared_ptr<RecordingState> open_recording(const TranscribeOptions& options) const override {
    return std::make_shared<FakeRecordingState>(abilities_, options);
  }
  std::unique_ptr<WindowBatch> open_batch(Ops& /*ops*/, int /*most_windows*/) const override {
    return std::make_unique<FakeBatch>();
  }

 private:
  RecognizerAbilities abilities_{.languages = {"de", "fr"}, .longest_window = to_seconds(kLongestWindow)};
};

class Pipeline : public testing::Test {
 protected:
  std::shared_ptr<Recording> open_with(const Samples& samples, const TranscribeOptions& options = {}) {
    auto recording = transcriber.open(options);
    recording->push(samples);
    recording->finish();
    return recording;
  }

  std::unique_ptr<Ops> ops = make_test_ops();
  SileroVad vad{*ops, default_vad_file()};
  FakeRecognizer recognizer;
  Transcriber transcriber{*ops, recognizer, &vad};
  Samples long_speech = austen("0870");   // 7 s.
  Samples short_speech = austen("0880");  // 3 s.
};

TEST_F(Pipeline, RefusesWhatTheRecognizerCannotDo) {
  EXPECT_ERROR(transcriber.open({.languages = {"de", "English"}}), "does not know the language 'English'");
  EXPECT_ERROR(transcriber.open({.translate = true}), "cannot translate");
  EXPECT_ERROR(transcriber.open({.prompt = "Hallo"}), "takes no prompt");
  EXPECT_ERROR(transcriber.open({.hotwords = "Myna"}), "takes no hotwords");
  EXPECT_ERROR(transcriber.open({.grammar = std::make_shared<Grammar>(R"(root ::= "a")")}), "cannot follow a grammar");
  EXPECT_ERROR(transcriber.open({.speaker_turns = true}), "tinydiarize");
}

TEST_F(Pipeline, GivesTheLanguageAsAnIsoCode) {
  EXPECT_EQ(transcriber.open({.languages = {"French"}})->language(), "fr");
  EXPECT_EQ(transcriber.open({.languages = {"French", "de-CH"}})->language(), "");
}

TEST_F(Pipeline, ReleasesSegmentsInOrderThoughLaterWindowsFinishFirst) {
  const Samples samples = join({long_speech, silence(35), short_speech});
  const auto recording = open_with(samples, {.start_time = 100});
  std::vector<Segment> segments;
  for (double settled = 0, progress = 0; transcriber.step();) {
    for (const Segment& segment : recording->take_segments()) {
      EXPECT_GE(segment.start, 100 + settled);
      segments.push_back(segment);
    }
    settled = recording->settled();
    EXPECT_GE(recording->progress(), std::max(progress, settled));
    progress = recording->progress();
  }
  EXPECT_TRUE(recording->done());
  EXPECT_EQ(recording->progress(), seconds(samples));
  const auto starts_at = [](double time) { return Field(&Segment::start, DoubleNear(time, 0.5)); };
  EXPECT_THAT(segments, ElementsAre(starts_at(100), starts_at(103.5), starts_at(135 + seconds(long_speech))));
  EXPECT_THAT(recording->language_changes(),
              ElementsAre(Field(&LanguageChange::language, "de"), Field(&LanguageChange::start, segments[2].start)));
}

TEST_F(Pipeline, WithoutVadWindowsCoverAllTheAudio) {
  const auto recording = open_with(silence(20), {.vad = std::nullopt});
  while (transcriber.step()) continue;
  const std::vector<Segment> segments = recording->take_segments();
  ASSERT_THAT(segments, SizeIs(5));
  for (int i = 0; i < 5; ++i) EXPECT_EQ(std::pair(segments[i].start, segments[i].end), std::pair(4.0 * i, 4.0 * i + 4));
}

TEST_F(Pipeline, DroppingARecordingCancelsOnlyItsWork) {
  auto dropped = open_with(join({long_speech, long_speech, long_speech, long_speech}));
  const auto kept = open_with(short_speech);
  ASSERT_TRUE(transcriber.step());
  EXPECT_EQ(transcriber.wants_audio(), vad.background_threads() > 0);
  dropped.reset();
  int steps = 0;
  while (transcriber.step()) ++steps;
  EXPECT_LE(steps, 6);
  EXPECT_THAT(kept->take_segments(), SizeIs(1));
}

TEST_F(Pipeline, CaptionsAStreamWithGuessesAndThenPhrases) {
  const Samples stream = join({short_speech, silence(1), short_speech, silence(1)});
  LiveCaptioner captioner(*ops, recognizer, vad, {});
  std::vector<std::string> shown;
  for (int tenth = 1; tenth <= static_cast<int>(10 * seconds(stream)); ++tenth) {
    captioner.push(cut(stream, (tenth - 1) / 10.0, tenth / 10.0));
    while (captioner.step()) continue;
    const LiveUpdate update = captioner.take_update();
    if (!update.tentative.value_or("").empty()) shown.push_back(update.tentative.value_or(""));
    for (const Segment& segment : update.committed) shown.push_back(segment.text);
  }
  shown.erase(std::ranges::unique(shown).begin(), shown.end());
  EXPECT_THAT(shown, ElementsAre(" guess", " text", " guess", " text"));
}

class BackgroundDetection : public Pipeline {
 protected:
  static std::vector<std::pair<double, double>> times_of(Recording& recording) {
    std::vector<std::pair<double, double>> times;
    for (const Segment& segment : recording.take_segments()) times.emplace_back(segment.start, segment.end);
    return times;
  }

  std::unique_ptr<Ops> cpu = make_ops(choose_device("cpu"), 1);
  SileroVad inline_vad{*cpu, default_vad_file()};
  SileroVad background_vad{default_vad_file(), 2};
  Transcriber ahead{*ops, recognizer, &background_vad};
  Samples talk = join({long_speech, silence(3), short_speech, long_speech, silence(9), short_speech, long_speech});
};

TEST_F(BackgroundDetection, GivesTheSameSegmentsForEachRecording) {
  const std::array all{talk, short_speech, silence(1), Samples(), cut(talk, 0, 512 * 0.032)};
  std::vector<std::shared_ptr<Recording>> recordings;
  for (const Samples& samples : all) {
    recordings.push_back(ahead.open({}));
    recordings.back()->push(samples);
    recordings.back()->finish();
    EXPECT_FALSE(recordings.back()->done());
  }
  while (ahead.step()) continue;

  Transcriber plain(*ops, recognizer, &inline_vad);
  for (std::size_t i = 0; i < all.size(); ++i) {
    const auto expected = plain.open({});
    run_to_the_end(plain, *expected, all[i]);
    EXPECT_TRUE(recordings[i]->done());
    EXPECT_EQ(times_of(*recordings[i]), times_of(*expected)) << i;
  }
}

TEST_F(BackgroundDetection, StepsDoNotDependOnHowFarTheThreadHasCome) {
  const auto progress_by_step = [this](std::chrono::milliseconds head_start) {
    const auto recording = ahead.open({});
    recording->push(talk);
    recording->finish();
    std::this_thread::sleep_for(head_start);
    std::vector<double> progress{recording->progress()};
    while (ahead.step()) progress.push_back(recording->progress());
    return progress;
  };
  const std::vector<double> progress = progress_by_step({});
  EXPECT_EQ(progress.back(), seconds(talk));
  EXPECT_EQ(progress, progress_by_step(std::chrono::milliseconds(200)));
}

TEST_F(BackgroundDetection, ALiveSourceWaitsForNoMoreAudio) {
  const Samples stream = join({short_speech, short_speech, short_speech, silence(1)});
  const auto first_text_at = [&](Transcriber& listener) {
    const auto recording = listener.open({});
    int tenth = 0;
    for (; tenth < 10 * seconds(stream) - 1 && recording->take_segments().empty(); ++tenth) {
      recording->push(cut(stream, tenth / 10.0, (tenth + 1) / 10.0));
      while (listener.step()) continue;
    }
    return tenth / 10.0;
  };
  Transcriber plain(*ops, recognizer, &inline_vad);
  EXPECT_LT(first_text_at(plain), seconds(stream) - 1);
  EXPECT_EQ(first_text_at(ahead), first_text_at(plain));
}

TEST_F(BackgroundDetection, AStoredRecordingWaitsForMinutesOfAudioAndHoldsUpNoOther) {
  const auto stored = ahead.open({}, Transcriber::Source::stored);
  stored->push(talk);
  EXPECT_FALSE(ahead.step());

  const auto other = ahead.open({}, Transcriber::Source::stored);
  other->push(short_speech);
  other->finish();
  while (ahead.step()) continue;
  EXPECT_TRUE(other->done());
  EXPECT_EQ(stored->progress(), 0);

  stored->push(silence(6 * 60));
  EXPECT_TRUE(ahead.step());
  EXPECT_GT(stored->progress(), 0);
}

TEST_F(BackgroundDetection, IsUsedBesideManyThreadsOfACpu) {
  for (const auto& [threads, expected] : {std::pair{2, 0}, {4, 1}, {16, 1}, {64, 4}}) {
    const auto models = make_cpu_ops({.threads = threads});
    EXPECT_EQ(SileroVad(*models, default_vad_file()).background_threads(), expected) << threads;
  }
}

TEST_F(BackgroundDetection, StoredRecordingsThatUseUpTheRoomWaitNoLonger) {
  std::vector<std::shared_ptr<Recording>> all;
  while (ahead.wants_audio()) all.emplace_back(ahead.open({}, Transcriber::Source::stored))->push(silence(120));
  EXPECT_TRUE(ahead.step());
  EXPECT_TRUE(ahead.wants_audio());
}

TEST_F(BackgroundDetection, HoldsBoundedAudioUntilItIsDropped) {
  auto dropped = ahead.open({});
  int minutes = 0;
  for (; ahead.wants_audio() && minutes < 20; ++minutes) dropped->push(silence(60));
  EXPECT_THAT(minutes, testing::AllOf(testing::Gt(5), testing::Lt(15)));
  dropped.reset();
  EXPECT_TRUE(ahead.wants_audio());
  EXPECT_FALSE(ahead.step());
}

TEST(Languages, AreFoundByCodeOrName) {
  EXPECT_EQ(language_code_of("German"), "de");
  EXPECT_EQ(language_code_of("pt-BR"), "pt");
  EXPECT_EQ(language_code_of("Mandarin"), "zh");
  EXPECT_EQ(language_code_of("jw"), "jv");
  EXPECT_EQ(language_code_of("klingon"), std::nullopt);
  EXPECT_EQ(language_code_of(""), std::nullopt);
  EXPECT_EQ(language_name("yue"), "cantonese");
  EXPECT_EQ(language_name("tlh"), "tlh");
}

}  // namespace
}  // namespace myna::test
