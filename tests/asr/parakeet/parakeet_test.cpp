#include <cmath>
#include <numeric>
#include <optional>

#include "asr/live_captioner.h"
#include "asr/load.h"
#include "asr/parakeet/models.h"
#include "asr/speech.h"
#include "support/hub_cache.h"
#include "support/numbers.h"

namespace myna::test {
namespace {

using nlohmann::json;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

// The values that a record has sampled of a matrix, and the record's own.
std::pair<std::vector<float>, std::vector<float>> paired(std::span<const float> matrix, int columns,
                                                         const json& sample) {
  std::vector<float> actual;
  std::vector<float> expected;
  for (std::size_t i = 0; i < sample["rows"].size(); ++i) {
    const auto row = matrix.subspan(sample["indices"][i].get<std::size_t>() * columns, columns);
    for (int column = 0; column < columns; column += sample["stride"].get<int>()) actual.push_back(row[column]);
    for (const float value : sample["rows"][i]) expected.push_back(value);
  }
  return {actual, expected};
}

std::vector<int> token_ids(std::span<const Segment> segments) {
  std::vector<int> ids;
  for (const Segment& segment : segments) {
    for (const TimedToken& token : segment.tokens) ids.push_back(token.id);
  }
  return ids;
}

std::vector<double> token_starts(std::span<const Segment> segments) {
  std::vector<double> starts;
  for (const Segment& segment : segments) {
    for (const TimedToken& token : segment.tokens) starts.push_back(token.start);
  }
  return starts;
}

class ParakeetTest : public testing::Test {
 protected:
  void load(const std::filesystem::path& path, Precision precision) {
    model = std::make_unique<Parakeet>(*ops, ParakeetCheckpoint(path), precision);
  }

  std::vector<Segment> transcribe(const Samples& samples) {
    Transcriber transcriber(*ops, *model, &vad);
    const auto recording = transcriber.open(options);
    run_to_the_end(transcriber, *recording, samples);
    language = recording->language();
    warnings = recording->take_warnings();
    std::vector<Segment> segments = recording->take_segments();
    expect_sound_times(segments, seconds(samples));
    return segments;
  }

  void expect_as_transformers(const json& record) {
    const auto expect_near = [](std::span<const float> matrix, int columns, const json& sample, const char* what) {
      const auto [actual, expected] = paired(matrix, columns, sample);
      EXPECT_LT(largest_error(actual, expected), 1e-3) << what;
      RecordProperty(what, fmt::format("{:.1e}", largest_error(actual, expected)));
    };
    const ParakeetConfig& config = model->config();
    expect_near(ParakeetFeatures(*ops, config)(*ops, young_man), config.mel_bands, record["features"], "features");
    const Tensor encoded = model->encode(*ops, std::array{std::span<const float>(young_man)});
    expect_near(ops->download(encoded), config.width, record["encoder"], "encoder");
    const Tensor logits = logits_along(*ops, *model, encoded, record);
    const int tokens = config.first_duration();
    const int durations = logits.columns - tokens;
    expect_near(ops->download(logits.slice_columns(0, tokens)), tokens, record["logits"], "logits");
    expect_near(ops->download(logits.slice_columns(tokens, durations)), durations, record["duration_logits"],
                "durations");

    options.vad.reset();
    options.search.beam_size = 1;
    std::vector<int> expected = record["tokens"];
    std::erase(expected, config.blank());
    EXPECT_EQ(token_ids(transcribe(young_man)), expected);
  }

  std::unique_ptr<Ops> ops = make_test_ops();
  SileroVad vad{*ops, default_vad_file()};
  std::unique_ptr<Parakeet> model;
  TranscribeOptions options{.word_times = true};
  std::string language;
  std::vector<std::string> warnings;
  Samples young_man = austen("0880");  // He was not an ill-disposed young man.
  Samples selfish = austen("0890");    // Unless to be rather cold-hearted and rather selfish is to be ill-disposed.
  Samples himself = austen("0930");    // He might even have been made amiable himself.
};

class TinyParakeet : public ParakeetTest {
 protected:
  TinyParakeet() {
    write_tiny_parakeet(folder.path());
    load(folder.path(), Precision::f32);
  }

  TemporaryFolder folder;
};

TEST_F(TinyParakeet, MatchesTransformers) { expect_as_transformers(recorded("parakeet.json")["tiny"]); }

TEST_F(TinyParakeet, StaysCloseInEightBits) {
  load(folder.path(), Precision::int8);
  const auto [actual, expected] =
      paired(ops->download(model->encode(*ops, std::array{std::span<const float>(young_man)})), model->config().width,
             recorded("parakeet.json")["tiny"]["encoder"]);
  EXPECT_LT(relative_error(actual, expected), 0.08);
}

TEST_F(TinyParakeet, EncodesAClipTheSameBesideOthers) {
  const std::array<std::span<const float>, 3> clips{std::span(himself).first(320), young_man,
                                                    std::span(selfish).first(9999)};
  const Tensor together = model->encode(*ops, clips);
  for (int first = 0; const auto clip : clips) {
    const Tensor alone = model->encode(*ops, {&clip, 1});
    EXPECT_LE(largest_error(ops->download(together.slice_rows(first, alone.rows)), ops->download(alone)),
              testing_gpu() ? 1e-4 : 0);
    first += alone.rows;
  }
}

TEST_F(TinyParakeet, GivesARecordingTheSameTextInABatch) {
  if (testing_gpu()) GTEST_SKIP() << "a GPU's rounding depends on the size of the encoder's pass";
  options.vad.reset();
  Transcriber transcriber(*ops, *model, &vad);
  std::vector<std::shared_ptr<Recording>> recordings;
  std::vector<std::vector<Segment>> alone;
  for (int i = 0; i < 14; ++i) {
    const Samples samples = cut(selfish, 0.1 * i, 0.5 + 0.3 * i);
    options.search.beam_size = i % 2 == 0 ? 16 : 1 + i % 5;
    options.hotwords = i % 3 == 0 ? "cab, dab" : "";
    options.languages.assign(i % 4 == 0 ? 1 : 0, "fr");
    alone.push_back(transcribe(samples));
    recordings.push_back(transcriber.open(options));
    recordings.back()->push(samples);
    recordings.back()->finish();
  }
  for (int steps = 0; transcriber.step(); ++steps) {
    if (steps == 4) recordings[3].reset();  // Cancelling one frees its slot in the middle of the others' searches.
  }
  for (std::size_t i = 0; i < recordings.size(); ++i) {
    if (!recordings[i]) continue;
    const std::vector<Segment> segments = recordings[i]->take_segments();
    EXPECT_EQ(token_ids(segments), token_ids(alone[i])) << i;
    EXPECT_EQ(token_starts(segments), token_starts(alone[i])) << i;
  }
  EXPECT_THAT(token_ids(alone.back()), Not(IsEmpty()));
}

TEST_F(TinyParakeet, GivesTheSameTextOnAnyNumberOfThreads) {
  const auto load = [this](Ops& cpu) {
    return std::make_unique<Parakeet>(cpu, ParakeetCheckpoint(folder.path()), Precision::int8);
  };
  Samples samples;
  for (int i = 0; i < 6; ++i) samples = join({samples, young_man, selfish, himself});
  const std::string expected = transcribed_on(1, load, samples, options);
  EXPECT_THAT(expected, Not(IsEmpty()));
  for (const int threads : {7, 24}) EXPECT_EQ(transcribed_on(threads, load, samples, options), expected) << threads;
}

TEST_F(TinyParakeet, FinishesAnyLengthWithTimesInOrder) {
  std::mt19937 random(3);
  options.vad.reset();
  for (const int length : {0, 1, 319, 1600, 1761, 480'000, 1'000'000}) {
    if (length > 2000 && testing_gpu()) continue;  // The emulator would take minutes.
    const std::vector<Segment> segments = transcribe(random_floats(random, length, 0.1F));
    const double end = segments.empty() ? 0 : segments.back().end;
    EXPECT_NEAR(end, to_seconds(length), 5) << length;
  }
  EXPECT_THAT(transcribe(silence(3)), IsEmpty());
}

TEST_F(TinyParakeet, EmitsALimitedNumberOfTokensAtOneFrame) {
  write_tiny_parakeet(folder.path(), {{"durations", {0, 0, 0, 0, 0}}, {"max_symbols_per_step", 3}});
  load(folder.path(), Precision::f32);
  options.vad.reset();
  const std::size_t tokens = token_ids(transcribe(young_man)).size();
  EXPECT_GT(tokens, 0);
  EXPECT_LE(tokens, 3 * Parakeet::frames_of(young_man));
}

TEST_F(TinyParakeet, RefusesOptionsThatItCannotHonour) {
  EXPECT_ERROR(model->open_recording({.languages = {"ja"}}), "does not know the language 'ja'");
  EXPECT_ERROR(model->open_recording({.translate = true}), "cannot translate");
  EXPECT_ERROR(model->open_recording({.prompt = "a"}), "takes no prompt");
  EXPECT_ERROR(model->open_recording({.hotwords = "cab, 東京"}), "cannot write the hotword");
  EXPECT_ERROR(model->open_recording({.hotwords = std::string(70'000, 'a')}), "expected at most 65536");
  EXPECT_ERROR(model->open_recording({.search = {.temperature = 0.5F}}), "does not sample");
  EXPECT_ERROR(model->open_recording({.search = {.min_log_probability = -2}}), "takes no threshold");
  EXPECT_ERROR(model->open_recording({.search = {.no_speech_threshold = 0.1F}}), "no no-speech probability");
  EXPECT_ERROR(model->open_recording({.audio_context = 500}), "no audio context");
}

TEST_F(TinyParakeet, NamesWhatIsWrongWithAFolder) {
  const auto load_with = [&](const char* changes) {
    write_tiny_parakeet(folder.path(), json::parse(changes));
    load_recognizer(*ops, folder.path(), Precision::f32);
  };
  EXPECT_NO_THROW(load_with("{}"));
  EXPECT_ERROR(load_with(R"({"model_type": "parakeet_ctc"})"), R"(expected "parakeet_tdt")");
  EXPECT_ERROR(load_with(R"({"durations": []})"), "durations is");
  EXPECT_ERROR(load_with(R"({"durations": [0, 1, 2, 3, -4]})"), "frames from 0 to 64");
  EXPECT_ERROR(load_with(R"({"durations": [0, 1]})"), "joint.head.weight is [29, 32], expected [26, 32]");
  EXPECT_ERROR(load_with(R"({"blank_token_id": 24})"), "has 23 tokens, expected 24");
  EXPECT_ERROR(load_with(R"({"encoder_config": {"num_hidden_layers": 1}})"), "has no place in this model");
  EXPECT_ERROR(load_with(R"({"encoder_config": {"num_attention_heads": 3}})"), "equal heads");
  EXPECT_ERROR(load_with(R"({"encoder_config": {"num_mel_bins": 33}})"), "a multiple of 8");
  EXPECT_ERROR(load_with(R"({"encoder_config": {"scale_input": null}})"), "scale_input is 1");
  write_file_atomically(folder / "processor_config.json", R"({"feature_extractor": {"hop_length": 80}})");
  EXPECT_ERROR(load_with("{}"), "hop_length is 80");
}

// The weights are a download of 2.5 GB, so these run only after `myna models pull parakeet`.
class TrainedParakeet : public ParakeetTest {
 protected:
  void SetUp() override {
    try {
      path = pulled_model("nvidia/parakeet-tdt-0.6b-v3");
    } catch (const Error& error) {
      GTEST_SKIP() << "missing optional test data: " << error.what();
    }
    SKIP_WITHOUT(path / "model.safetensors");
  }

  std::string text(const Samples& samples) { return plain_text(transcribe(samples)); }

  std::filesystem::path path;
};

TEST_F(TrainedParakeet, MatchesTransformers) {
  load(path, Precision::f32);
  expect_as_transformers(recorded("parakeet.json")["trained"]);
}

TEST_F(TrainedParakeet, TimesSentencesAndFollowsOptions) {
  load(path, default_precision(test_device()));
  const std::vector<Segment> segments = transcribe(join({silence(30), young_man, silence(5), himself}));
  ASSERT_THAT(segments, ElementsAre(Field(&Segment::text, HasSubstr(" He was not an ill")),
                                    Field(&Segment::text, HasSubstr("been made amiable himself"))));
  EXPECT_NEAR(segments[0].words[0].start, 30.2, 0.15);
  EXPECT_NEAR(segments[1].words[0].start, 35.2 + seconds(young_man), 0.15);
  EXPECT_GT(segments[0].words[2].probability, 0.9);
  EXPECT_EQ(language, "en");

  // Without VAD the cuts fall where the text allows, so no word is lost or repeated.
  options.vad.reset();
  const Samples three = join({young_man, selfish, himself});
  const std::string long_text = text(join({three, three, three, three}));
  for (const char* part : {"he was not an ill", "rather selfish", "amiable himself"})
    EXPECT_EQ(occurrences(long_text, part), 4) << long_text;

  EXPECT_THAT(long_text, Not(HasSubstr("coldhearted")));
  options.hotwords = "coldhearted, Dashwood";
  EXPECT_THAT(transcribe(selfish).at(0).text, HasSubstr("coldhearted"));
  EXPECT_THAT(text(himself), Not(HasSubstr("dashwood")));

  options = {.languages = {"fr"}};
  transcribe(three);
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("another language (en)")));
}

// A noise gate leaves digital silence round a short reply. The model alone writes nothing for this one.
TEST_F(TrainedParakeet, HearsALoneWordAmidDigitalSilence) {
  load(path, default_precision(test_device()));
  const std::vector<Segment> segments = transcribe(join({silence(0.5), cut(austen("0870"), 2.85, 3.45), silence(0.5)}));
  ASSERT_EQ(occurrences(plain_text(segments), "consider"), 1);
  EXPECT_NEAR(segments[0].start, 0.5, 0.2);
}

TEST_F(TrainedParakeet, CaptionsLiveSpeech) {
  load(path, default_precision(test_device()));
  LiveCaptioner captioner(*ops, *model, vad, options);
  std::vector<Segment> committed;
  std::string guess;
  const Samples samples = join({young_man, silence(2)});
  for (std::size_t first = 0; first + 8000 <= samples.size(); first += 8000) {
    captioner.push(std::span(samples).subspan(first, 8000));
    while (captioner.step()) continue;
    const LiveUpdate update = captioner.take_update();
    committed.insert(committed.end(), update.committed.begin(), update.committed.end());
    guess += update.tentative.value_or("");
  }
  EXPECT_THAT(guess, HasSubstr("He was"));
  EXPECT_THAT(plain_text(committed), HasSubstr("young man"));
}

}  // namespace
}  // namespace myna::test
