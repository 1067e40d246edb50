#include "tts/synthesizer.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <random>

#include "ops/cpu/cpu_ops.h"
#include "support/files.h"
#include "tts/reference_clip.h"
#include "tts/time_stretch.h"

namespace myna::test {
namespace {

constexpr int kRate = 8000;

std::vector<float> tone(double hertz, double seconds) {
  std::vector<float> samples(static_cast<std::size_t>(seconds * kRate));
  for (int i = 0; i < std::ssize(samples); ++i) {
    samples[i] = static_cast<float>(std::sin(2 * std::numbers::pi * hertz * i / kRate) / 2);
  }
  return samples;
}

std::vector<float> joined(std::initializer_list<std::vector<float>> parts) {
  std::vector<float> samples;
  for (const std::vector<float>& part : parts) samples.insert(samples.end(), part.begin(), part.end());
  return samples;
}

double pitch(std::span<const float> samples) {
  int rises = 0;
  for (std::size_t i = 1; i < samples.size(); ++i) rises += samples[i - 1] < 0 && samples[i] >= 0 ? 1 : 0;
  return 1.0 * rises * kRate / static_cast<double>(samples.size());
}

std::vector<float> stretched(std::span<const float> samples, double speed) {
  TimeStretch stretch(kRate, speed);
  std::vector<float> output;
  stretch.push(samples, output);
  stretch.finish(output);
  return output;
}

TEST(TimeStretch, KeepsThePitchAndTheEnd) {
  const std::vector<float> samples = joined({tone(130, 3), tone(210, 3)});
  EXPECT_EQ(stretched(samples, 1), samples);
  for (const double speed : {0.25, 0.8, 1.5, 4.0}) {
    const std::vector<float> output = stretched(samples, speed);
    EXPECT_NEAR(pitch(std::span(output).first(kRate / 2)), 130, 3) << speed;
    EXPECT_NEAR(pitch(std::span(output).last(kRate * 6 / 10).first(kRate / 2)), 210, 3) << speed;
  }
}

TEST(TimeStretch, GivesTheExactLengthInAnyChunks) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 100; ++trial) {
    const double speed = 0.25 * std::pow(16, random() % 101 / 100.0);
    std::vector<float> samples(random() % (trial % 2 == 0 ? 3000 : 100)), output;
    for (float& sample : samples) sample = std::normal_distribution<float>()(random);
    TimeStretch stretch(kRate, speed);
    for (std::span<const float> rest = samples; !rest.empty();) {
      const std::size_t count = std::min<std::size_t>(random() % 300, rest.size());
      stretch.push(rest.first(count), output);
      rest = rest.subspan(count);
    }
    stretch.finish(output);
    ASSERT_EQ(output.size(), std::lround(static_cast<double>(samples.size()) / speed));
    ASSERT_EQ(output, stretched(samples, speed));
  }
}

TEST(ReferenceClip, LosesItsSilenceAndEndsAtAPause) {
  const std::vector<float> short_one = joined({tone(0, 5), tone(200, 2), tone(0, 40)});
  const ReferenceClip trimmed = choose_reference_clip(short_one, kRate);
  EXPECT_EQ(trimmed.samples.data() - short_one.data(), 48 * kRate / 10);
  EXPECT_EQ(trimmed.samples.size(), 24 * kRate / 10);
  EXPECT_FALSE(trimmed.was_cut);

  const std::vector<float> long_one = joined({tone(200, 22), tone(0, 0.2), tone(200, 60)});
  const ReferenceClip cut = choose_reference_clip(long_one, kRate);
  EXPECT_NEAR(cut.samples.size(), 22.1 * kRate, 1);
  EXPECT_TRUE(cut.was_cut);
}

TEST(ReferenceClip, MustHoldSpeech) {
  EXPECT_ERROR(choose_reference_clip({}, kRate), "found silence");
  EXPECT_ERROR(choose_reference_clip(std::vector(5 * kRate, 0.25F), kRate), "found silence");
  EXPECT_ERROR(choose_reference_clip(joined({tone(200, 0.2), tone(0, 9), tone(200, 0.2)}), kRate), "found 0.40 s");
}

// Hums for a tenth of a second a letter, and fails at an X.
class Hummer final : public SentenceSynthesizer {
 public:
  explicit Hummer(double speed) : speed_(speed) {}

  void begin(std::string_view piece, std::uint64_t /*seed*/) override { left_ = piece; }

  bool step(std::vector<float>& samples) override {
    require(left_.back() != 'X', "cannot say X");
    std::ranges::copy(tone(200, 0.1 / speed_), std::back_inserter(samples));
    left_.pop_back();
    return !left_.empty();
  }

 private:
  double speed_;
  std::string left_;
};

struct HummingModel final : SpeechModel {
  const SpeechAbilities& abilities() const override { return able; }
  std::unique_ptr<SentenceSynthesizer> sentence_synthesizer(Ops& /*ops*/, const VoiceOptions& options) const override {
    return std::make_unique<Hummer>(options.speed);
  }
  ClonedVoice clone(Ops& /*ops*/, std::span<const float> /*samples*/, std::string /*transcript*/) const override {
    fail("cannot clone");
  }

  SpeechAbilities able{.sample_rate = kRate};
};

class Synthesis : public ::testing::Test {
 protected:
  std::shared_ptr<Utterance> open(std::string_view text, const SpeechOptions& options = {}) {
    std::shared_ptr<Utterance> utterance = synthesizer_.open(options);
    utterance->push(text);
    utterance->finish();
    return utterance;
  }

  void run() {
    while (synthesizer_.step()) continue;
  }

  std::unique_ptr<Ops> ops_ = make_cpu_ops({.threads = 1});
  HummingModel model_;
  Synthesizer synthesizer_{*ops_, model_};
};

TEST_F(Synthesis, TextComesWithItsFirstSamples) {
  const auto utterance = open("Hi! 😀! Go.");
  std::vector<std::pair<std::string, std::size_t>> starts;
  std::size_t samples = 0;
  while (synthesizer_.step()) {
    const SpeechOutput output = utterance->take_output();
    if (!output.text.empty()) starts.emplace_back(output.text, samples);
    samples += output.samples.size();
  }
  EXPECT_TRUE(utterance->done());
  EXPECT_EQ(starts, (decltype(starts){{"Hi! ", 0}, {"😀! ", 2400}, {"Go.", 2400}}));
  EXPECT_EQ(samples, 2400 + 1600 + 2400);
}

TEST_F(Synthesis, KeepsSilentAtABreakAndSaysWherePiecesStart) {
  const auto utterance = open(R"(Hi<break time="500ms"/>2<break time="1s"/>)");
  run();
  const SpeechOutput output = utterance->take_output();
  ASSERT_EQ(output.pieces.size(), 2);
  EXPECT_EQ(output.pieces[1].text, " 2");
  EXPECT_EQ(output.pieces[1].pause_samples, kRate / 2);
  EXPECT_EQ(output.pieces[1].first_sample, 1600 + kRate / 2);
  EXPECT_EQ(output.samples.size(), 1600 + kRate / 2 + 2400 + kRate);  // The model was given "two".
}

TEST_F(Synthesis, AnyModelFollowsTheSpeed) {
  for (const bool paces_itself : {false, true}) {
    model_.able.paces_itself = paces_itself;
    for (const double speed : {0.25, 1.25, 4.0}) {
      const auto utterance = open("Hi! Go.", {.voice = {.speed = speed}});
      run();
      EXPECT_NEAR(utterance->take_output().samples.size(), 6400 / speed, 8);
    }
  }
  for (const double speed : {0.2, 4.1, std::nan("")})
    EXPECT_ERROR(open("", {.voice = {.speed = speed}}), "speed: expected a number from 0.25 to 4");
}

TEST_F(Synthesis, RestsUntilItsOutputIsTakenAndStopsWhenDropped) {
  auto utterance = synthesizer_.open({});
  for (int piece = 0; piece < 3; ++piece) utterance->push(std::string(200, 'a') + "! ");
  run();
  EXPECT_NEAR(utterance->take_output().samples.size(), 5 * kRate, kRate / 5.0);
  EXPECT_TRUE(synthesizer_.step());
  utterance.reset();
  EXPECT_FALSE(synthesizer_.step());
}

TEST_F(Synthesis, UtterancesTakeTurnsAndFailAlone) {
  const auto failing = open("An X."), first = open("abcd"), second = open("abcd"), empty = open("");
  for (int step = 0; step < 3; ++step) synthesizer_.step();
  EXPECT_EQ(first->take_output().samples.size(), 800);
  run();
  EXPECT_TRUE(failing->done() && empty->done());
  EXPECT_ERROR(failing->take_output(), "cannot say X");
  EXPECT_EQ(second->take_output().samples.size(), 3200);
  EXPECT_TRUE(empty->take_output().samples.empty());
}

}  // namespace
}  // namespace myna::test
