#include "media/audio_encoder.h"

#include <algorithm>
#include <random>

#include "media/recordings.h"

namespace myna::test {
namespace {

using Encoder = Recordings;

std::string encode(std::span<const float> samples) {
  AudioEncoder encoder;
  encoder.push(samples);
  return encoder.finish();
}

TEST_F(Encoder, AnMp3PlaysTheSamplesOnTime) {
  const std::string bytes = encode(speech());
  EXPECT_NEAR(bytes.size(), 7.1 * 32000 / 8, 1000);
  const Reading reading = read(write("speech.mp3", bytes));
  EXPECT_EQ(reading.samples.size(), speech().size());
  EXPECT_LT(error_db(reading.samples, speech()), -15);
  EXPECT_THAT(reading.warnings, ::testing::IsEmpty());
}

TEST_F(Encoder, ChunksMakeNoDifference) {
  std::mt19937 random(1);
  AudioEncoder encoder;
  for (std::span<const float> rest = speech(); !rest.empty();) {
    const std::size_t count = std::min<std::size_t>(random() % 2000, rest.size());
    encoder.push(rest.first(count));
    rest = rest.subspan(count);
  }
  EXPECT_EQ(encoder.finish(), encode(speech()));
}

TEST_F(Encoder, NoSamplesStillMakeAFile) { EXPECT_THAT(encode({}), ::testing::StartsWith("ID3")); }

TEST_F(Encoder, RefusesARateThatTheFormatLacks) { EXPECT_ERROR(AudioEncoder({.rate = 12345}), "mp3 at 12345 Hz"); }

}  // namespace
}  // namespace myna::test
