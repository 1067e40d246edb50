#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "asr/windows/window.h"
#include "media/audio_reader.h"
#include "support/files.h"
#include "voice/echo/canceller.h"

namespace myna::voice {
namespace {

using ::testing::ElementsAre;
using Sound = std::vector<float>;

constexpr int kFrame = EchoCanceller::kFrame;

Sound read_speech(std::string_view name) {
  AudioReader reader(test::speech_path(name));
  return read_all(reader);
}

const Sound& reply() {  // 3 s.
  static const Sound sound = read_speech("librivox/sense_and_sensibility_01_austen_64kb-0880.wav");
  return sound;
}

const Sound& user() {
  static const Sound sound = read_speech("cards/002.wav");
  return sound;
}

double energy(const Sound& sound, double from, double to) {
  const auto first = sound.begin() + to_samples(from), last = sound.begin() + to_samples(to);
  return std::inner_product(first, last, first, 0.0);
}

class Echo : public ::testing::Test {
 protected:
  Echo() {
    std::mt19937 random(1);
    for (float& sample : microphone_) sample = std::uniform_real_distribution<float>(-2e-4F, 2e-4F)(random);
  }

  void mix(std::span<const float> sound, double start, float gain) {
    for (int at = to_samples(start); const float sample : sound) microphone_.at(at++) += gain * sample;
  }

  // From a loudspeaker that clips, with two reflections.
  void echo(double start) {
    Sound clipped = reply();
    const float limit = 0.6F * std::ranges::max(clipped);
    for (float& sample : clipped) sample = std::clamp(sample, -limit, limit);
    mix(clipped, start, 0.5F);
    mix(clipped, start + 0.011, -0.15F);
    mix(clipped, start + 0.047, 0.08F);
  }

  void send_reply() { playback_.add(std::ssize(cleaned_), "", reply(), kSpeechRate); }

  void hear_until(double time) {
    while (std::ssize(cleaned_) < to_samples(time)) {
      const auto now = std::ssize(cleaned_) + kFrame;
      playback_.advance(now);
      const Sound sound = canceller_.clean(std::span(microphone_).subspan(now - kFrame, kFrame), now, playback_);
      cleaned_.resize(now);
      std::ranges::copy(sound, cleaned_.end() - std::ssize(sound));
    }
  }

  double loss(double from, double to) const {  // In decibels.
    return 10 * std::log10(energy(microphone_, from, to) / energy(cleaned_, from, to));
  }

  Sound microphone_ = Sound(to_samples(15)), cleaned_;
  Playback playback_;
  EchoCanceller canceller_;
};

TEST_F(Echo, IsFoundAndRemovedAtADelayThatChanges) {
  for (const double delay : {0.05, 0.4, 0.9}) {
    const double sent = to_seconds(std::ssize(cleaned_));
    send_reply();
    echo(sent + delay);
    hear_until(sent + delay + 3);
    ASSERT_TRUE(canceller_.delay());
    EXPECT_NEAR(to_seconds(*canceller_.delay()), delay, 0.0002);
    EXPECT_GT(loss(sent + delay, sent + delay + 3), 20) << delay;
    hear_until(sent + delay + 3.7);
    EXPECT_FALSE(canceller_.delay());
  }
}

TEST_F(Echo, LeavesTheUserWhoSpeaksOverIt) {
  send_reply();
  echo(0.12);
  mix(user(), 1.5, 1);
  hear_until(3.5);
  Sound alone(to_samples(1.5));
  alone.insert(alone.end(), user().begin(), user().end());
  EXPECT_NEAR(energy(cleaned_, 1.5, 3) / energy(alone, 1.5, 3), 1, 0.3);
}

TEST_F(Echo, ChangesNoSampleOnHeadphones) {
  send_reply();
  mix(user(), 0.1, 1);
  hear_until(5);
  EXPECT_TRUE(std::ranges::equal(cleaned_, std::span(microphone_).first(cleaned_.size())));
  EXPECT_FALSE(canceller_.expects_echo());
}

TEST_F(Echo, IsFoundAgainIfThePlayerIgnoresAStop) {
  send_reply();
  echo(0.1);
  hear_until(0.8);
  playback_.stop(std::ssize(cleaned_));
  hear_until(3);
  EXPECT_FALSE(playback_.is_stopped());
  EXPECT_GT(loss(2, 3), 15);
}

TEST(Playback, QueuesWhatIsSentFasterThanItPlays) {
  Playback playback;
  playback.add(1000, "One two three four.", Sound(to_samples(2), 1), kSpeechRate);
  playback.add(1100, " Five or six?", Sound(to_samples(1), 2), kSpeechRate);
  EXPECT_EQ(playback.end(), 1000 + to_samples(3));
  EXPECT_THAT(playback.played(999, 2), ElementsAre(0, 1));
  EXPECT_THAT(playback.played(999 + to_samples(2), 2), ElementsAre(1, 2));
  EXPECT_THAT(playback.words(to_samples(1.3), to_samples(2.2)), ElementsAre("three", "four", "five"));
  EXPECT_TRUE(playback.ends_with_question());
}

TEST(Playback, ANewReplyReplacesOneThatWasStopped) {
  Playback playback;
  playback.add(0, "Ready?", Sound(to_samples(5), 1), kSpeechRate);
  playback.stop(100);
  EXPECT_THAT(playback.played(99, 2), ElementsAre(1, 0));
  EXPECT_FALSE(playback.ends_with_question());
  playback.add(102, "", Sound(10, 2), kSpeechRate);
  EXPECT_THAT(playback.queued(99, 4), ElementsAre(1, 0, 0, 2));
  EXPECT_EQ(playback.end(), 112);
}

}  // namespace
}  // namespace myna::voice
