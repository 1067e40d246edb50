#include "recorded_models.h"
#include "support/files.h"
#include "support/numbers.h"
#include "tts/qwen/codec/codec.h"
#include "tts/qwen/pacing.h"
#include "tts/qwen/qwen_tts.h"

namespace myna::test {
namespace {

using testing::IsEmpty;

constexpr std::size_t kFrameSamples = 1920;

std::unique_ptr<SpeechModel> tiny(const std::string& kind) {
  return load_qwen_tts(one_thread(), tiny_qwen().models.at(kind).path, Precision::f32);
}

std::vector<float> say(SentenceSynthesizer& synthesizer, std::string_view text, std::uint64_t seed = 1) {
  std::vector<float> samples;
  synthesizer.begin(text, seed);
  while (synthesizer.step(samples)) {
  }
  return samples;
}

// What a speaker should make of a text: the new frames, decoded in one pass with those of the reference.
struct Continuation {
  Continuation(const QwenTalker& talker, const TalkerVoice& voice, std::string_view text, int frames,
               std::uint64_t seed) {
    const TalkerPrompt prompt = voice.prompt(talker.network.config, talker.vocabulary.encode(text));
    codes = talker.generate({.prompt = prompt, .least_frames = frames, .most_frames = frames, .seed = seed});
    CodecStream stream(one_thread(), load_codec_decoder(one_thread(), talker.checkpoint.folder, Precision::f32));
    std::vector<float> reference;
    stream.decode(one_thread(), voice.reference_codes, reference);
    stream.decode(one_thread(), codes, samples);
  }

  std::vector<int> codes;
  std::vector<float> samples;
};

TEST(QwenSynthesizer, EveryPieceEndsWithinItsBoundsInGrowingChunks) {
  const auto model = tiny("custom_voice");
  const auto synthesizer = model->sentence_synthesizer(one_thread(), {});
  const FrameBounds bounds = frame_bounds("a cat sat.");
  int runaways = 0;
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    std::vector<float> samples;
    std::vector<std::size_t> chunks;
    synthesizer->begin("a cat sat", seed);
    for (std::size_t had = 0; synthesizer->step(samples); had = samples.size()) {
      if (samples.size() > had) chunks.push_back((samples.size() - had) / kFrameSamples);
    }
    for (std::size_t i = 0; i < chunks.size(); ++i) EXPECT_EQ(chunks[i], std::min<std::size_t>(1 << i, 4));
    EXPECT_EQ(samples.size() % kFrameSamples, 0);
    EXPECT_GE(samples.size(), bounds.least * kFrameSamples);
    EXPECT_LE(samples.size(), (bounds.most + 1) * kFrameSamples);
    if (samples.size() < (bounds.most + 1) * kFrameSamples) continue;
    EXPECT_EQ(samples.back(), 0) << "a runaway fades out";
    ++runaways;
  }
  EXPECT_GT(runaways, 0);
  EXPECT_LT(runaways, 12);
}

TEST(QwenSynthesizer, UnlessLiveARunawayIsHeldBackAndSaidAgain) {
  const auto model = tiny("custom_voice");
  const auto live = model->sentence_synthesizer(one_thread(), {});
  const auto held = model->sentence_synthesizer(one_thread(), {.is_live = false});
  const std::size_t runaway = (frame_bounds("a cat sat.").most + 1) * kFrameSamples;
  int mended = 0;
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    const std::vector<float> first_try = say(*live, "a cat sat", seed);
    std::vector<float> samples;
    held->begin("a cat sat", seed);
    while (held->step(samples)) ASSERT_THAT(samples, IsEmpty());
    EXPECT_TRUE(first_try.size() == runaway || samples == first_try) << "a good first try is kept";
    ASSERT_THAT(samples.size(), testing::AllOf(testing::Gt(0), testing::Le(runaway)));
    mended += samples.size() < runaway && first_try.size() == runaway ? 1 : 0;
  }
  EXPECT_GT(mended, 0);
}

TEST(QwenSynthesizer, IfEveryTryRunsAwayOneIsKept) {
  const TemporaryFolder folder;
  write_tiny_qwen(folder.path(), "custom_voice", {{"codec_head", 0}});  // The end never ranks.
  const auto model = load_qwen_tts(one_thread(), folder.path(), Precision::f32);
  const std::vector<float> samples = say(*model->sentence_synthesizer(one_thread(), {.is_live = false}), "no.");
  ASSERT_EQ(samples.size(), (frame_bounds("no.").most + 1) * kFrameSamples);
  EXPECT_EQ(samples.back(), 0);
}

TEST(QwenSynthesizer, APieceDoesNotDependOnThoseBefore) {
  const auto model = tiny("custom_voice");
  const VoiceOptions options{.preset = "Ryan", .language = "en-GB", .instruction = "Calm."};
  const auto synthesizer = model->sentence_synthesizer(one_thread(), options);
  say(*synthesizer, "One.");
  synthesizer->begin("This one is dropped.", 1);
  std::vector<float> dropped;
  for (int i = 0; i < 4; ++i) synthesizer->step(dropped);
  EXPECT_EQ(say(*synthesizer, " Two\n"), say(*model->sentence_synthesizer(one_thread(), options), "Two."));
  for (const char* text : {"", " ", "...", "🙂", "\xFF"}) EXPECT_THAT(say(*synthesizer, text), IsEmpty()) << text;
  EXPECT_ERROR(say(*synthesizer, std::string(1001, 'a')), "at most 1000");
}

TEST(QwenSynthesizer, ACloneStartsAfterItsReferenceAndReadsAllItsText) {
  const auto model = tiny("base");
  const auto clone = std::make_shared<ClonedVoice>(model->clone(one_thread(), qwen_clip(24000), " Go forward\n"));
  EXPECT_EQ(clone->transcript, "Go forward.");
  EXPECT_EQ(clone->codes.size(), 16 * 19) << "a second, and half a second of silence";
  EXPECT_THAT(model->clone(one_thread(), qwen_clip(24000), "").codes, IsEmpty());

  const std::string text = "Its tokens outlast the frames of the reference by far.";
  const QwenTalker talker(tiny_qwen().models.at("base").path);
  const TalkerVoice voice(talker.network.config, talker.vocabulary, {.clone = clone});
  const auto unread =
      static_cast<int>(voice.prompt(talker.network.config, talker.vocabulary.encode(text)).later_tokens.size());
  ASSERT_GT(unread, 2 * frame_bounds(text).least);
  const auto synthesizer = model->sentence_synthesizer(one_thread(), {.clone = clone});
  for (std::uint64_t seed = 0; seed < 4; ++seed) {
    std::vector<float> samples = say(*synthesizer, text, seed);
    ASSERT_GT(samples.size(), unread * kFrameSamples);
    samples.resize(unread * kFrameSamples);
    EXPECT_LT(largest_error(samples, Continuation(talker, voice, text, unread, seed).samples), 1e-4);
  }
}

TEST(QwenSynthesizer, ADesignedVoiceGoesOnFromItsFirstPiece) {
  const auto model = tiny("voice_design");
  const VoiceOptions options{.instruction = "Deep."};
  const auto synthesizer = model->sentence_synthesizer(one_thread(), options);
  std::uint64_t seed = 0;
  std::vector<float> first;
  do {
    first = say(*synthesizer, "One.", ++seed);
  } while (first.back() == 0 && seed < 100);  // A runaway is not kept.

  const QwenTalker talker(tiny_qwen().models.at("voice_design").path);
  TalkerVoice voice(talker.network.config, talker.vocabulary, options);
  voice.reference_codes =
      talker.generate({.prompt = voice.prompt(talker.network.config, talker.vocabulary.encode("One.")),
                       .most_frames = 100,
                       .seed = seed});
  voice.reference_tokens = talker.vocabulary.encode("One.");
  ASSERT_EQ(voice.reference_codes.size() / 16, first.size() / kFrameSamples);
  std::vector<float> second = say(*synthesizer, "Two.");
  second.resize(2 * kFrameSamples);
  EXPECT_LT(largest_error(second, Continuation(talker, voice, " Two.", 2, 1).samples), 1e-4);
}

TEST(QwenSynthesizer, ASilentRunawayIsTriedAgainAndThenReported) {
  const TemporaryFolder folder;
  write_tiny_qwen(folder.path(), "custom_voice", {{"decoder.6.conv", 0}, {"codec_head", 0}});  // The end never ranks.
  const auto model = load_qwen_tts(one_thread(), folder.path(), Precision::int8);
  const auto synthesizer = model->sentence_synthesizer(one_thread(), {});
  synthesizer->begin("Say something, anything.", 1);
  std::vector<float> samples;
  EXPECT_ERROR(while (synthesizer->step(samples)){}, "fell silent in each of 3 tries");
  EXPECT_EQ(samples.size(), 3 * SilenceWatch::kLongestPause * kFrameSamples);
}

TEST(QwenSynthesizer, RefusesWhatTheModelCannotDo) {
  const auto base = tiny("base");
  const auto custom = tiny("custom_voice");
  EXPECT_TRUE(base->abilities().clones && !base->abilities().follows_instructions);
  EXPECT_TRUE(!custom->abilities().clones && custom->abilities().follows_instructions);
  EXPECT_THAT(custom->abilities().presets, testing::SizeIs(9));

  Ops& ops = one_thread();
  const auto with = [](const ClonedVoice& voice) {
    return VoiceOptions{.clone = std::make_shared<ClonedVoice>(voice)};
  };
  const std::vector<float> vector(64);
  EXPECT_ERROR(custom->sentence_synthesizer(ops, {.preset = "bob"}), "expected one of aiden, dylan");
  EXPECT_ERROR(custom->sentence_synthesizer(ops, {.language = "nl"}), "speaks de, en");
  EXPECT_ERROR(custom->sentence_synthesizer(ops, {.language = "sichuan_dialect"}), "speaks de, en");
  EXPECT_ERROR(custom->sentence_synthesizer(ops, {.instruction = std::string(5000, 'a')}), "at most 4096");
  EXPECT_ERROR(custom->sentence_synthesizer(ops, with({vector})), "only the Base models");
  EXPECT_ERROR(custom->clone(ops, qwen_clip(24000), ""), "only the Base models");
  EXPECT_ERROR(base->sentence_synthesizer(ops, {.preset = "ryan"}), "no preset voices");
  EXPECT_ERROR(base->sentence_synthesizer(ops, {.instruction = "Calm."}), "takes no instruction");
  EXPECT_ERROR(base->sentence_synthesizer(ops, with({std::vector<float>(32)})), "another size of model");
  EXPECT_ERROR(base->sentence_synthesizer(ops, with({vector, std::vector(16, 64), "Hi."})), "damaged");
  EXPECT_ERROR(base->sentence_synthesizer(ops, with({vector, std::vector(17, 0), "Hi."})), "damaged");
  EXPECT_ERROR(base->clone(ops, std::vector<float>(24000), "Hi."), "silent");
  EXPECT_ERROR(base->clone(ops, std::vector(1279, 0.5F), ""), "at least 1280");
  EXPECT_ERROR(base->clone(ops, std::vector(24000 * 61, 0.5F), ""), "at most 60 s");
  EXPECT_THAT(base->clone(ops, std::vector(1280, 0.5F), "").speaker_vector, testing::SizeIs(64));
}

TEST(QwenPacing, BoundsLeaveRoomForAnyRealPace) {
  const std::map<std::string, double> seconds{{"No.", 0.6},
                                              {"The quick brown fox jumps over the lazy dog.", 3},
                                              {"It cost $1,277,777.", 5},
                                              {"HTTPS or WWW", 3},
                                              {"今天天气很好，我们去公园散步吧。", 3.5}};
  for (const auto& [text, ordinary] : seconds) {
    EXPECT_LT(frame_bounds(text).least, ordinary * 12.5 / 2) << text;
    EXPECT_LT(frame_bounds(text).hurried, ordinary * 12.5 * 0.7) << text;
    EXPECT_GT(frame_bounds(text).most, ordinary * 12.5 * 2) << text;
  }
}

TEST(QwenPacing, OnlyAnOpenEndGetsAFullStop) {
  EXPECT_EQ(punctuated("Room 12"), "Room 12.");
  EXPECT_EQ(punctuated("你好"), "你好。");
  EXPECT_EQ(punctuated("안녕"), "안녕.");
  EXPECT_EQ(punctuated("Well,"), "Well,");
}

TEST(QwenPacing, ALongSilenceIsShortenedAndThenAStall) {
  SilenceWatch watch;
  std::vector<float> samples;
  const std::vector quiet{0.001F}, loud{-0.1F};
  for (int i = 1; i < SilenceWatch::kStall; ++i) watch.pass(quiet, samples);
  EXPECT_FALSE(watch.stalled());
  watch.pass(loud, samples);
  EXPECT_EQ(samples.size(), SilenceWatch::kLongestPause + 1);
  for (int i = 0; i < SilenceWatch::kStall; ++i) watch.pass(quiet, samples);
  EXPECT_TRUE(watch.stalled());
  EXPECT_EQ(watch.voiced_frames(), 1);
}

}  // namespace
}  // namespace myna::test
