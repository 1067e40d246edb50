#include <array>
#include <cmath>
#include <csignal>
#include <cstring>
#include <future>
#include <limits>
#include <span>
#include <thread>

#include "capi/handles.h"
#include "core/files.h"
#include "support/files.h"

namespace myna::test {
namespace {

using namespace testing;

constexpr std::size_t kRate = 16000;
constexpr const char* kWords = "young man";

class Listening : public Test {
 protected:
  Listening() {
    constexpr std::size_t kHeaderBytes = 44;
    std::vector<std::int16_t> pcm((bytes.size() - kHeaderBytes) / 2);
    std::memcpy(pcm.data(), bytes.data() + kHeaderBytes, 2 * pcm.size());
    for (const std::int16_t sample : pcm) samples.push_back(static_cast<float>(sample) / 32768);
    options.beam_size = 1;
    options.language = "English";
  }

  static myna_audio audio_of(const std::vector<float>& mono) {
    return {.size = sizeof(myna_audio), .samples = mono.data(), .sample_count = mono.size()};
  }

  static Model tiny() { return load(MYNA_MODEL_TRANSCRIPTION, "tiny"); }
  static Model vad() { return load(MYNA_MODEL_VAD, nullptr); }
  static Witness detect(const myna_audio& audio) { return run(start(myna_detect_speech, vad(), &audio, nullptr)); }

  std::string path = speech_path("librivox/sense_and_sensibility_01_austen_64kb-0880.wav");
  std::string bytes = read_file(path, 1 << 20);
  std::vector<float> samples;
  myna_audio file{.size = sizeof file, .path = path.c_str()};
  myna_transcribe_options options = defaults(myna_transcribe_options_init);
};

TEST_F(Listening, GivesSegmentsWordsAndADocument) {
  options.language = nullptr;
  options.format = "srt";
  const Job job = start(myna_transcribe, tiny(), &file, &options);  // It outlives its model's handle.
  EXPECT_NEAR(info_of(job).duration, 3, 0.1);
  const myna_event* event = nullptr;
  do {
    event = &next_event(job);
    ASSERT_NE(event->type, MYNA_EVENT_END);
  } while (event->type != MYNA_EVENT_SEGMENT);

  const myna_segment& segment = *event->segment;
  EXPECT_THAT((std::array{event->size, segment.size, info_of(job).size, myna_model_get_info(tiny().get())->size}),
              ElementsAre(sizeof *event, sizeof segment, sizeof(myna_job_info), sizeof(myna_model_info)));
  std::string words, tokens;
  for (const myna_word& word : std::span(segment.words, segment.word_count)) words += word.text;
  for (const myna_token& token : std::span(segment.tokens, segment.token_count)) {
    if (token.is_special == 0) tokens.append(token.bytes, token.byte_count);
  }
  EXPECT_THAT(words, HasSubstr(kWords));
  EXPECT_THAT((std::vector<std::string>{event->text, segment.text, tokens}), Each(words));

  run(job).expect_progress("transcribe");
  EXPECT_STREQ(info_of(job).language, "en");
  EXPECT_THAT(info_of(job).document, AllOf(StartsWith("1\n00:00:0"), HasSubstr("young")));
  myna_job_cancel(job.get());
  EXPECT_EQ(next_event(job).type, MYNA_EVENT_END);
}

TEST_F(Listening, ThreadsShareAModelAndEveryFormOfAudioGivesOneText) {
  const Model model = tiny();
  const myna_audio contents{.size = sizeof contents, .bytes = bytes.data(), .byte_count = bytes.size()};
  std::vector<std::future<std::string>> futures;
  for (const myna_audio& audio : {file, contents, audio_of(samples)}) {
    futures.push_back(std::async(std::launch::async,
                                 [&, audio] { return run(start(myna_transcribe, model, &audio, &options)).text; }));
  }
  const std::string text = futures[0].get();
  EXPECT_THAT(text, HasSubstr(kWords));
  EXPECT_EQ(futures[1].get(), text);
  EXPECT_EQ(futures[2].get(), text);
}

TEST_F(Listening, UnreadJobsHoldUpNoOther) {
  myna_model_options one_at_once = offline();
  one_at_once.parallel = 1;
  const Model model = load(MYNA_MODEL_TRANSCRIPTION, "tiny", one_at_once);
  const std::vector<float> silence(70 * kRate);  // More than is read ahead.
  const myna_audio long_audio = audio_of(silence);
  std::vector<Job> unread{start(myna_transcribe, model, &long_audio, &options)};
  while (unread.size() < 20) unread.push_back(start(myna_listen, model, 0, &options));
  EXPECT_THAT(run(start(myna_transcribe, model, &file, &options)).text, HasSubstr(kWords));
}

TEST_F(Listening, CaptionsSamplesAsTheyArePushed) {
  options.format = "txt";
  const Job job = start(myna_listen, tiny(), 2 * kRate, &options);
  EXPECT_EQ(next_event(job, 0).type, MYNA_EVENT_NONE);
  std::vector<float> doubled;
  for (const float sample : samples) doubled.insert(doubled.end(), 2, sample);
  const std::size_t part = 4 * kRate;
  succeed(myna_job_push(job.get(), doubled.data(), part));
  const myna_event& guess = next_event(job);
  EXPECT_EQ(guess.type, MYNA_EVENT_GUESS);
  EXPECT_THAT(guess.text, HasSubstr("was not"));

  std::future<void> rest = std::async(std::launch::async, [&] {
    succeed(myna_job_push(job.get(), doubled.data() + part, doubled.size() - part));
    succeed(myna_job_finish(job.get()));
  });
  EXPECT_THAT(run(job).text, HasSubstr(kWords));
  rest.get();
  EXPECT_THAT(info_of(job).document, HasSubstr(kWords));
  EXPECT_NEAR(info_of(job).duration, 3, 0.1);
  EXPECT_THAT(myna_job_push(job.get(), samples.data(), 1), FailsWith(MYNA_ERROR_ARGUMENT, "after myna_job_finish"));
}

// For the sanitizers above all.
TEST_F(Listening, AJobMayBeFreedAsSoonAsAnotherThreadEndsIt) {
  const Model model = tiny();
  for (int round = 0; round < 40; ++round) {
    const bool cancels = round % 2 == 1;
    Job job = start(myna_listen, model, kRate, &options);
    const std::jthread other([cancels, handle = job.get()] {
      if (cancels) return myna_job_cancel(handle);
      succeed(myna_job_finish(handle));
    });
    EXPECT_EQ(myna_job_run(job.get(), nullptr), cancels ? +MYNA_ERROR_CANCELLED : +MYNA_OK);
    job.reset();
  }
}

TEST_F(Listening, TimesCountFromTheRecordingsStart) {
  const Witness plain = detect(file);
  plain.expect_progress("detect");
  ASSERT_THAT(plain.times, SizeIs(2));

  std::vector<float> padded(80 * kRate, std::numeric_limits<float>::quiet_NaN());
  padded.insert(padded.end(), samples.begin(), samples.end());
  padded.insert(padded.end(), samples.begin(), samples.end());
  myna_audio audio = audio_of(padded);
  audio.offset = 8;
  audio.duration = 75;
  EXPECT_THAT(detect(audio).times,
              ElementsAre(DoubleNear(80 + plain.times[0], 0.2), DoubleNear(80 + plain.times[1], 0.2)));
}

TEST_F(Listening, WarnsOfACutRecording) {
  const myna_audio half{.size = sizeof half, .bytes = bytes.data(), .byte_count = bytes.size() / 2};
  EXPECT_THAT(detect(half).warnings, ElementsAre(StartsWith("the recording: ")));
}

myna_job* job_to_interrupt = nullptr;

TEST_F(Listening, AWaitingJobIsCancelledByAThreadASignalOrACallback) {
  const Model model = tiny();
  const Job by_thread = start(myna_listen, model, 0, nullptr);
  const std::jthread canceller(myna_job_cancel, by_thread.get());

  const Job by_signal = start(myna_listen, model, 0, nullptr);
  job_to_interrupt = by_signal.get();
  std::signal(SIGUSR1, [](int) { myna_job_cancel(job_to_interrupt); });  // NOLINT(bugprone-signal-handler)
  std::raise(SIGUSR1);

  const Job by_callback = start(myna_listen, model, 0, nullptr);
  Witness witness{.should_cancel = [asked = 0]() mutable { return ++asked == 3; }};
  EXPECT_EQ(myna_job_run(by_callback.get(), witness.callbacks()), MYNA_ERROR_CANCELLED);

  for (const Job& job : {by_thread, by_signal, by_callback}) {
    const myna_event stale{};
    const myna_event* event = &stale;
    EXPECT_EQ(myna_job_next(job.get(), -1, &event), MYNA_ERROR_CANCELLED);
    EXPECT_EQ(event, nullptr);
    EXPECT_EQ(myna_job_push(job.get(), samples.data(), 1), MYNA_ERROR_CANCELLED);
  }
}

TEST_F(Listening, RefusesBadInputAndGoesOn) {
  const Model model = tiny();
  const auto attempt = [&](myna_audio audio, const myna_transcribe_options* given = nullptr) {
    audio.size = sizeof audio;
    myna_job* job = nullptr;
    return myna_transcribe(model.get(), &audio, given, &job);
  };
  EXPECT_THAT(attempt({}), FailsWith(MYNA_ERROR_ARGUMENT, "found 0"));
  EXPECT_THAT(attempt({.path = "a", .bytes = "b"}), FailsWith(MYNA_ERROR_ARGUMENT, "found 2"));
  EXPECT_THAT(attempt({.path = "a", .offset = std::nan("")}), FailsWith(MYNA_ERROR_ARGUMENT, "offset"));
  EXPECT_THAT(attempt({.samples = samples.data(), .sample_count = samples.size(), .offset = 1e8}),
              FailsWith(MYNA_ERROR_ARGUMENT, "past the end"));
  EXPECT_THAT(attempt({.samples = samples.data(), .sample_rate = -1}), FailsWith(MYNA_ERROR_ARGUMENT, "sample rate"));
  EXPECT_THAT(attempt({.path = "no\nsuch.wav"}), FailsWith(MYNA_ERROR_AUDIO, "such.wav: No such file"));
  EXPECT_THAT(attempt({.path = ""}), FailsWith(MYNA_ERROR_ARGUMENT, "empty"));
  EXPECT_THAT(attempt({.path = "-"}), FailsWith(MYNA_ERROR_AUDIO, "-: No such file"));
  EXPECT_THAT(attempt({.bytes = "plain text", .byte_count = 10}), FailsWith(MYNA_ERROR_AUDIO, "the recording: "));
  for (const auto field : {&myna_transcribe_options::language, &myna_transcribe_options::format}) {
    myna_transcribe_options wrong = options;
    wrong.*field = "html";
    EXPECT_THAT(attempt(file, &wrong), FailsWith(MYNA_ERROR_ARGUMENT, "found \"html\""));
  }
  myna_job* none = nullptr;
  EXPECT_THAT(myna_transcribe(vad().get(), &file, nullptr, &none), FailsWith(MYNA_ERROR_ARGUMENT, "another kind"));

  options.beam_size = 17;
  EXPECT_THAT(attempt(file, &options),
              FailsWith(MYNA_ERROR_ARGUMENT, "beam_size: expected a whole number from 1 to 16"));
  options.beam_size = 1;
  options.language = "yue";  // Only large-v3 has it.
  const Job failing = start(myna_transcribe, model, &file, &options);
  for (int i = 0; i < 2; ++i) EXPECT_THAT(myna_job_run(failing.get(), nullptr), FailsWith(MYNA_ERROR_ARGUMENT, "yue"));
  EXPECT_THAT(myna_job_finish(failing.get()), FailsWith(MYNA_ERROR_ARGUMENT, "myna_listen"));
  options.language = "en";
  EXPECT_THAT(run(start(myna_transcribe, model, &file, &options)).text, HasSubstr(kWords));
}

TEST_F(Listening, SettingsFollowTheFieldsAndAreChecked) {
  const Model model = vad();
  myna_vad_options rules = defaults(myna_vad_options_init);
  rules.min_speech = 100;
  myna_setting setting{"min_speech", "0:00.25"};
  rules.settings = &setting;
  rules.setting_count = 1;
  EXPECT_EQ(run(start(myna_detect_speech, model, &file, &rules)).times, detect(file).times);

  myna_job* job = nullptr;
  for (const auto& [wrong, reason] : {std::pair{myna_setting{"beam_size", "1"}, "no option \"beam_size\""},
                                      {{"padding", "wide"}, "padding: expected a time"},
                                      {{"padding", "\xE9"}, "UTF-8"},
                                      {{"padding", nullptr}, "NULL"},
                                      {{nullptr, "1"}, "NULL"}}) {
    setting = wrong;
    EXPECT_THAT(myna_detect_speech(model.get(), &file, &rules, &job), FailsWith(MYNA_ERROR_ARGUMENT, reason));
  }
}

TEST(Options, StartAsTheHeaderSays) {
  const myna_transcribe_options options = defaults(myna_transcribe_options_init);
  EXPECT_THAT(std::tuple(options.use_vad, options.max_context, options.suppress_non_speech, options.beam_size,
                         options.temperature_step, options.max_compression_ratio, options.guess_interval),
              FieldsAre(1, 223, 1, 5, 0.2, 2.4, 0.7));
  const myna_vad_options vad = defaults(myna_vad_options_init);
  EXPECT_THAT(std::tuple(vad.threshold, vad.silence_threshold, vad.min_speech, vad.max_speech),
              FieldsAre(0.5, Lt(0), IsNan(), INFINITY));
  const myna_generate_options text = defaults(myna_generate_options_init);
  EXPECT_THAT(std::tuple(text.thinking, text.max_tokens, text.top_k, text.top_p, text.seed),
              FieldsAre(Lt(0), 0, Lt(0), IsNan(), Lt(0)));

  const myna_option* const* listed = nullptr;
  succeed(myna_list_options("myna_listen", &listed));
  while (*listed != nullptr && (*listed)->name != std::string_view("beam_size")) ++listed;
  ASSERT_NE(*listed, nullptr);
  EXPECT_THAT(**listed, FieldsAre(sizeof(myna_option), _, _, HasSubstr("1 to 16"), StrEq("5"), MYNA_OPTION_INTEGER, 0));
  EXPECT_THAT(myna_list_options("myna_fly", &listed), FailsWith(MYNA_ERROR_ARGUMENT, "myna_fly"));
}

TEST_F(Listening, InitializedVadOptionsAreATranscriptionsOwn) {
  const Model model = tiny();
  const auto times = [&] { return run(start(myna_transcribe, model, &file, &options)).times; };
  const std::vector<double> usual = times();
  const myna_vad_options rules = defaults(myna_vad_options_init);
  options.vad = &rules;
  EXPECT_EQ(times(), usual);
}

TEST_F(Listening, TakesTheStructsOfOlderAndLaterVersions) {
  const Model model = vad();
  const auto spans = [&](const myna_vad_options* given) {
    return run(start(myna_detect_speech, model, &file, given)).times;
  };
  const std::vector<double> usual = spans(nullptr);

  myna_vad_options older{.min_speech = 100};
  myna_vad_options_init(&older, offsetof(myna_vad_options, min_speech));
  EXPECT_EQ(older.min_speech, 100);
  EXPECT_EQ(spans(&older), usual);
  older.size += sizeof older.min_speech;
  EXPECT_THAT(spans(&older), IsEmpty());

  struct {
    myna_vad_options known;
    double added = 1;
  } later;
  myna_vad_options_init(&later.known, sizeof later);
  EXPECT_EQ(spans(&later.known), usual);
  later.added = 1;
  myna_job* job = nullptr;
  EXPECT_THAT(myna_detect_speech(model.get(), &file, &later.known, &job), FailsWith(MYNA_ERROR_ARGUMENT, "lacks"));
  for (const std::size_t size : {0, 12, 1 << 20}) {
    older.size = size;
    EXPECT_THAT(myna_detect_speech(model.get(), &file, &older, &job), FailsWith(MYNA_ERROR_ARGUMENT, "the size of"));
  }
}

TEST_F(Listening, AQuantizedModelTranscribes) {
  const TemporaryFolder folder;
  const std::string output = folder / "tiny.gguf";
  myna_quantize_options q8 = defaults(myna_quantize_options_init);
  q8.type = "Q9";
  q8.threads = 1;
  EXPECT_THAT(myna_quantize("tiny", output.c_str(), &q8, nullptr), FailsWith(MYNA_ERROR_ARGUMENT, "Q9"));
  q8.type = "Q8_0";
  EXPECT_THAT(myna_quantize("./absent.gguf", output.c_str(), &q8, nullptr), FailsWith(MYNA_ERROR_MODEL, "absent"));

  write_file_atomically(output, "before");
  Witness impatient{.cancel_past = 0};
  EXPECT_EQ(myna_quantize("tiny", output.c_str(), &q8, impatient.callbacks()), MYNA_ERROR_CANCELLED);
  EXPECT_EQ(read_file(output, 100), "before");

  Witness witness;
  succeed(myna_quantize("tiny", output.c_str(), &q8, witness.callbacks()));
  witness.expect_progress("quantize");
  const Model model = load(MYNA_MODEL_TRANSCRIPTION, output.c_str());
  const myna_model_info& info = *myna_model_get_info(model.get());
  EXPECT_EQ(info.path, output);
  ASSERT_EQ(info.language_count, 99);
  EXPECT_STREQ(info.languages[2], "de");
  EXPECT_THAT(run(start(myna_transcribe, model, &file, &options)).text, HasSubstr(kWords));
}

}  // namespace
}  // namespace myna::test
