#include "media/audiobook_file.h"

#include <algorithm>
#include <cmath>

#include "media/loudness.h"
#include "media/recordings.h"

namespace myna::test {
namespace {

using Audiobooks = Recordings;

constexpr AudioEncoderOptions kOptions{.format = AudioFormat::m4b, .rate = kRate};

std::vector<float> speech_with_gain(float gain) {
  std::vector<float> samples = speech();
  for (float& sample : samples) sample *= gain;
  samples.resize(samples.size() + kRate / 5);
  return samples;
}

TEST_F(Audiobooks, PassagesThatAreEncodedApartPlayOnTime) {
  const std::vector<AudioPacket> packets = encode_passage(speech_with_gain(1), kOptions);
  const auto count = std::ssize(packets);
  AudiobookFile file(folder_ / "a.m4b", kOptions, {.chapters = {{"One", 0}}, .packets = 2 * count});
  file.write(packets);
  file.write(packets);
  file.finish();
  const std::vector<float> heard = read(folder_ / "a.m4b").samples;
  ASSERT_EQ(heard.size(), 2 * count * kPacketSamples);
  EXPECT_LT(error_db(std::span(heard).subspan(kPacketSamples), speech()), -15);
  EXPECT_LT(error_db(std::span(heard).subspan((count + 1) * kPacketSamples), speech()), -15);
}

TEST_F(Audiobooks, MoreChaptersThanNerosListHoldsAreAllThere) {
  const std::vector<AudioPacket> silence = encode_passage(std::vector<float>(2 * kPacketSamples), kOptions);
  AudiobookIndex index;
  for (int chapter = 1; chapter <= 300; ++chapter, index.packets += std::ssize(silence)) {
    index.chapters.push_back({"Née " + std::to_string(chapter), index.packets});
  }
  AudiobookFile file(folder_ / "a.m4b", kOptions, index);
  for (int chapter = 1; chapter <= 300; ++chapter) file.write(silence);
  file.finish();
  EXPECT_THAT(bytes_of(make("list.txt", "-i a.m4b -f ffmetadata")),
              ::testing::HasSubstr("START=57408\nEND=57600\ntitle=Née 300\n"));
  EXPECT_THAT(bytes_of(folder_ / "a.m4b"), ::testing::Not(::testing::HasSubstr("chpl")));
}

TEST(Loudness, AnyGainGivesTheSameSoundAndNoPeakPassesTheLimit) {
  std::vector<float> faint = speech_with_gain(0.2F), loud = speech_with_gain(8), silent(kRate);
  for (std::vector<float>* samples : {&faint, &loud, &silent}) level_speech(*samples, kRate);
  EXPECT_LT(error_db(faint, loud), -30);
  EXPECT_EQ(std::ranges::count(silent, 0), kRate);

  std::vector<float> spiked = speech_with_gain(1);
  spiked[kRate] = 3;
  level_speech(spiked, kRate);
  EXPECT_NEAR(20 * std::log10(std::ranges::max(spiked)), kBookPeakLevel, 0.1);
}

TEST(BitRate, OneThatTheEncoderWouldChangeIsRefused) {
  EXPECT_ERROR(AudioEncoder({.format = AudioFormat::mp3, .bit_rate = 50000}), "48, 56");
  EXPECT_ERROR(AudioEncoder({.format = AudioFormat::m4a, .bit_rate = 128000}), "at most 96 kbit/s");
  AudioEncoder encoder({.format = AudioFormat::mp3, .bit_rate = 64000});
  encoder.push(speech());
  EXPECT_NEAR(encoder.finish().size(), 7.1 * 64000 / 8, 2000);
}

}  // namespace
}  // namespace myna::test
