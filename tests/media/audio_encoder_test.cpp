#include "media/audio_encoder.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include "media/mono_resampler.h"
#include "media/pcm.h"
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

TEST_F(Encoder, NoSamplesStillMakeAFile) { EXPECT_THAT(encode({}), ::testing::StartsWith("ID3")); }

// NOLINTNEXTLINE(misc-multiple-inheritance): GoogleTest's way to give a fixture a parameter.
class EveryFormat : public Recordings, public ::testing::WithParamInterface<std::string> {
 protected:
  // Pushes chunks of random sizes, and takes the bytes after each.
  static std::string stream_through(AudioEncoder& encoder, std::span<const float> samples) {
    std::mt19937 random(1);
    std::string bytes;
    while (!samples.empty()) {
      const std::size_t count = std::min<std::size_t>(random() % 2000, samples.size());
      encoder.push(samples.first(count));
      bytes += encoder.take();
      samples = samples.subspan(count);
    }
    return bytes;
  }

  AudioFormat format_ = audio_format_named(GetParam()).value();
  std::span<const float> samples_ = std::span(speech()).first(2 * kRate);
};

TEST_P(EveryFormat, AFileWrittenInPartsIsTheWholeOne) {
  const AudioEncoderOptions options{.format = format_, .output_rate = 22050};
  AudioEncoder whole(options), parts(options);
  whole.push(samples_);
  std::string bytes = stream_through(parts, samples_);
  bytes += parts.finish();
  bytes.replace(0, parts.final_header().size(), parts.final_header());
  EXPECT_TRUE(bytes == whole.finish());

  AudioReaderOptions reading;
  if (format_ == AudioFormat::pcm) reading.raw = RawPcm{.rate = 22050};
  AudioReader reader(write("file", bytes), reading);
  const bool states_length = format_ != AudioFormat::aac && format_ != AudioFormat::pcm;
  EXPECT_TRUE(!states_length || std::abs(reader.expected_duration().value() - 2) < 0.1);
  const std::vector<float> heard = read_all(reader);
  const std::size_t delay = format_ == AudioFormat::aac ? 743 : 0;  // ADTS cannot state its 1024 samples of delay.
  const std::size_t padding = format_ == AudioFormat::m4a ? 743 : delay;  // FFmpeg decodes all of the last frame.
  EXPECT_NEAR(heard.size(), samples_.size() + delay, padding + 2);
  EXPECT_LT(error_db(std::span(heard).subspan(delay), samples_), format_ >= AudioFormat::flac ? -35 : -10);
}

TEST_P(EveryFormat, AStreamHoldsLittleBackAndPlaysToItsEnd) {
  AudioEncoder encoder({.format = format_, .streamed = true});
  const std::string early = stream_through(encoder, samples_), rest = encoder.finish();
  EXPECT_GT(early.size(), 5 * rest.size());
  AudioReaderOptions options;
  if (format_ == AudioFormat::pcm) options.raw = RawPcm{};
  const Reading reading = read(write("stream", early + rest), options);
  EXPECT_GE(reading.samples.size(), samples_.size());
  EXPECT_LT(reading.samples.size(), samples_.size() + kRate / 5);
  EXPECT_THAT(reading.warnings, ::testing::IsEmpty());
}

TEST_P(EveryFormat, TakesAnyRateAndLength) {
  for (const int rate : {8000, 12345, 192000}) {
    for (const int count : {0, 1, 1153}) {
      AudioEncoder encoder({.format = format_, .rate = rate});
      encoder.push(samples_.first(count));
      const std::string bytes = encoder.finish();
      EXPECT_TRUE(count <= 1 || !bytes.empty()) << rate;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Encoder, EveryFormat, ::testing::Values("mp3", "opus", "aac", "m4a", "flac", "wav", "pcm"));

TEST_F(Encoder, G711DecodesAsFfmpegDoesAndRoundsToANeighbour) {
  std::string codes;
  for (int code = 0; code < 256; ++code) codes += static_cast<char>(code);
  for (const auto& [name, law] : {std::pair{"mulaw", PcmEncoding::mulaw}, std::pair{"alaw", PcmEncoding::alaw}}) {
    const std::vector<float> levels = decode_pcm(codes, law);
    EXPECT_EQ(levels, read(write(name, codes), {.raw = RawPcm{.format = name}}).samples);
    EXPECT_EQ(decode_pcm(encode_pcm(levels, law), law), levels);
    for (int value = -33000; value <= 33000; value += 7) {
      const float sample = static_cast<float>(value) / 32768;
      ASSERT_NEAR(decode_pcm(encode_pcm({&sample, 1}, law), law)[0], sample, std::abs(sample) / 30 + 3e-4);
    }
  }
}

TEST(Pcm, ClipsAndRefusesHalfASample) {
  const std::vector<float> samples = {0.5F, -2, 2, std::nanf("")};
  EXPECT_EQ(encode_pcm(samples, PcmEncoding::s16le), std::string("\0\x40\0\x80\xFF\x7F\0\0", 8));
  EXPECT_EQ(decode_pcm(as_16_bit(speech()), PcmEncoding::s16le), speech());
  EXPECT_ERROR(decode_pcm("abc", PcmEncoding::s16le), "found 3 bytes");
}

TEST(MonoResampler, StartsAfreshAfterAFlush) {
  MonoResampler resampler(kRate, 24000);
  std::array<std::vector<float>, 2> streams;
  for (std::vector<float>& stream : streams) {
    std::ranges::copy(resampler.convert(std::span(speech()).first(kRate)), std::back_inserter(stream));
    std::ranges::copy(resampler.flush(), std::back_inserter(stream));
  }
  EXPECT_EQ(streams[0].size(), 24000);
  EXPECT_EQ(streams[0], streams[1]);
}

}  // namespace
}  // namespace myna::test
