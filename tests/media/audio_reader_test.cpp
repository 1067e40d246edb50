#include "media/audio_reader.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>
#include <thread>

#include "media/recordings.h"

namespace myna::test {
namespace {

using ::testing::Each;
using ::testing::IsEmpty;
using Reader = Recordings;

std::vector<float> slice(const std::vector<float>& samples, std::size_t first, std::size_t count) {
  return {samples.begin() + std::min(first, samples.size()), samples.begin() + std::min(first + count, samples.size())};
}

struct Encoding {
  const char* name;
  const char* arguments;
  double most_error_db;  // Audio that is one sample late has an error of -9 dB.
};

// NOLINTNEXTLINE(misc-multiple-inheritance): GoogleTest's way to give a fixture a parameter.
class EveryEncoding : public Recordings, public ::testing::WithParamInterface<Encoding> {};

TEST_P(EveryEncoding, GivesTheSpeechOnTimeFromAFileOrAPipe) {
  const auto path = convert(GetParam().name, GetParam().arguments);
  const auto check = [](const Reading& reading) {
    EXPECT_LT(error_db(reading.samples, speech()), GetParam().most_error_db);
    EXPECT_NEAR(reading.samples.size(), speech().size(), kRate / 10.0);
    EXPECT_THAT(reading.warnings, IsEmpty());
  };
  check(read(path));
  EXPECT_NEAR(AudioReader(path).expected_duration().value_or(0), 8, 1.1);  // The picture may last 9 s.
  if (file_size(path) < 1 << 20) {
    const PipedInput input(bytes_of(path));
    check(read("-"));
  }
}

constexpr Encoding kEncodings[] = {
    {"mulaw.wav", "-ar 8000 -c:a pcm_mulaw", -12},
    {"studio.wav", "-ar 96000 -c:a pcm_s24le", -40},
    {"float.wav", "-c:a pcm_f64le", -140},
    {"lossless.flac", "-ar 44100 -af 'pan=stereo|c0=c0|c1=c0'", -40},
    {"song.mp3", "-ar 44100 -b:a 128k", -20},
    {"memo.m4a", "-ar 48000", -20},
    {"note.opus", "", -15},
    {"vorbis.ogg", "-q:a 6", -18},
    {"video.mp4", "-f lavfi -i color=s=32x32:r=5:d=9 -c:v mpeg4", -20},
    {"video.avi", "-f lavfi -i color=s=32x32:r=5:d=9 -c:a pcm_s16le", -140},
    {"longer_video.mkv", "-f lavfi -i color=s=32x32:r=5:d=7.9 -c:v mpeg4 -c:a flac", -140},
    {"call.webm", "", -15},
    {"left_silent.wav", "-af 'pan=stereo|c1=c0'", -140},
    {"right_silent.wav", "-af 'pan=stereo|c0=c0'", -140},
    {"inverted.wav", "-af 'pan=stereo|c0=c0|c1=-1*c0'", -140},
    {"inverted.m4a", "-af 'pan=stereo|c0=c0|c1=-1*c0' -b:a 128k", -20},
    {"centre.flac", "-af 'pan=5.1|FC=c0'", -120},
    {"surround.flac", "-af 'pan=5.1|FL=c0|FR=c0|FC=c0|LFE=c0|BL=-1*c0|BR=c0'", -120},
    {"fourth_track.flac", "-af 'pan=5.1|LFE=c0'", -120},
};

INSTANTIATE_TEST_SUITE_P(Reader, EveryEncoding, ::testing::ValuesIn(kEncodings), [](const auto& test) {
  std::string name = test.param.name;
  std::ranges::replace(name, '.', '_');
  return name;
});

TEST_F(Reader, GivesPlainPcmUnchanged) { EXPECT_EQ(read(speech_file()).samples, speech()); }

TEST_F(Reader, KeepsChannelsApartOnRequest) {
  std::vector<float> negated;
  std::ranges::transform(speech(), std::back_inserter(negated), std::negate());
  EXPECT_EQ(read_channels(convert("call.wav", "-af 'pan=stereo|c0=c0|c1=-1*c0'")), (std::vector{speech(), negated}));
}

TEST_F(Reader, MixesBothSidesOfACall) {
  const auto samples = read(convert("call.wav",
                                    "-filter_complex 'asplit[a][b];[b]adelay=8000[c];[a]apad[d];"
                                    "[d][c]join=2:stereo' -t 15.1"))
                           .samples;
  EXPECT_LT(error_db(samples, speech()), -100);
  std::vector<float> second = slice(samples, 8 * kRate, speech().size());
  for (float& sample : second) sample *= 2;
  EXPECT_LT(error_db(slice(second, kRate, 6 * kRate), slice(speech(), kRate, 6 * kRate)), -100);
}

TEST_F(Reader, ARangeIsThatPartOfTheWhole) {
  std::mt19937 random(1);
  for (const char* name : {"a.wav", "a.flac", "a.mp3", "a.m4a", "a.aac", "a.ogg", "a.opus", "a.webm"}) {
    const bool is_opus = std::string_view(name) == "a.opus" || std::string_view(name) == "a.webm";
    const auto path = make(name, fmt::format("-stream_loop 1 -i speech.wav {}", is_opus ? "" : "-ar 22050"));
    const std::vector<float> whole = read(path).samples;
    for (int trial = 0; trial < 6; ++trial) {
      const std::size_t first = random() % (13 * kRate), count = kRate + random() % (3 * kRate);
      SCOPED_TRACE(fmt::format("{} from {} for {}", name, first, count));
      const Reading part = read(path, {.offset = 1.0 * first / kRate, .duration = 1.0 * count / kRate});
      const std::vector<float> expected = slice(whole, first, count);
      EXPECT_EQ(part.samples.size(), expected.size());
      EXPECT_LT(error_db(part.samples, expected), -20);  // Lossy codecs fill some bands with random noise.
      EXPECT_THAT(part.warnings, IsEmpty());
    }
  }
}

TEST_F(Reader, ClampsARange) {
  EXPECT_EQ(read(speech_file(), {.offset = 7, .duration = 1e300}).samples, slice(speech(), 7 * kRate, kRate));
  EXPECT_ERROR(read(speech_file(), {.offset = 1e300}), "is past its end, at 7.10 s");
  EXPECT_ERROR(read(speech_file(), {.offset = 7.2}), "the offset of 7.2 s is past its end");
  EXPECT_THAT(read(speech_file(), {.duration = 0}).samples, IsEmpty());
  EXPECT_NEAR(AudioReader(speech_file(), {.offset = 5, .duration = 9}).expected_duration().value_or(0), 2.1, 1e-6);
  EXPECT_ERROR(read(speech_file(), {.offset = -1}), "expected an offset of 0 seconds or more, found -1");
  EXPECT_ERROR(read(speech_file(), {.duration = std::nan("")}), "expected a duration");
}

TEST_F(Reader, SoundThatStartsAfterThePictureKeepsItsTime) {
  const auto path =
      make("late.mkv", "-f lavfi -i color=s=32x32:r=5:d=9 -itsoffset 2 -i speech.wav -c:v mpeg4 -c:a flac");
  const std::vector<float> samples = read(path).samples;
  EXPECT_THAT(slice(samples, 0, 2 * kRate), Each(0));
  EXPECT_EQ(slice(samples, 2 * kRate, 99 * kRate), speech());
}

TEST_F(Reader, AGapInTheTimestampsIsSilenceUnlessItIsAbsurd) {
  const auto with_gap = [&](int seconds) {
    return convert("gap.mka", fmt::format("-af 'asetpts=PTS+gt(T\\,3)*{}/TB' -c:a pcm_s16le", seconds));
  };
  const std::vector<float> samples = read(with_gap(20)).samples;
  EXPECT_THAT(slice(samples, 4 * kRate, 19 * kRate), Each(0));
  EXPECT_EQ(slice(samples, 24 * kRate, 99 * kRate), slice(speech(), 4 * kRate, 99 * kRate));
  EXPECT_EQ(read(with_gap(1'000'000)).samples, speech());
}

TEST_F(Reader, FollowsAChangeOfRateAndChannels) {
  const auto first = convert("first.aac", "-ar 48000 -ac 2"), second = convert("second.aac", "-ar 22050");
  const auto joined = write("joined.aac", bytes_of(first) + bytes_of(second));
  const std::size_t seam = read(first).samples.size();
  const std::vector<float> expected = read(second).samples;
  const std::vector<float> samples = read(joined).samples;
  EXPECT_NEAR(samples.size(), seam + expected.size(), 2);
  EXPECT_LT(error_db(slice(samples, seam, expected.size()), expected), -20);

  AudioReader reader(joined, {.offset = 9, .separate_channels = true});
  const AudioChunk chunk = reader.read();
  ASSERT_EQ(reader.channels(), 2);
  EXPECT_LT(error_db(chunk.channel(1), slice(samples, 9 * kRate, chunk.frames)), -20);
}

TEST_F(Reader, SamplesThatAreNotNumbersBecomeSilence) {
  std::vector<float> clean = speech(), broken = speech();
  for (const int i : {1000, 2000, 3000}) clean[i] = 0;
  broken[1000] = std::nanf("");
  broken[2000] = -std::numeric_limits<float>::infinity();
  broken[3000] = 1e38F;
  const auto resampled = [&](const std::vector<float>& samples) {
    const auto path = write("samples.raw", {reinterpret_cast<const char*>(samples.data()), 4 * samples.size()});
    return read(path, {.raw = RawPcm{.format = "f32le", .rate = 22050, .channels = 2}}).samples;
  };
  EXPECT_NEAR(resampled(broken).size(), speech().size() / 2.0 * kRate / 22050, 1);
  EXPECT_EQ(resampled(broken), resampled(clean));
}

TEST_F(Reader, ReadsAWavOfUnknownLength) {
  for (const std::uint32_t stand_in : {0U, 0x7FFFF000U, 0x7FFFFFFFU, 0x80000000U, 0xFFFFFFFFU}) {
    std::string bytes = bytes_of(speech_file());
    for (const int field : {4, 40}) bytes.replace(field, 4, reinterpret_cast<const char*>(&stand_in), 4);
    const PipedInput input(bytes);
    for (const Reading& reading : {read("-"), read(write("unfinished.wav", bytes))}) {
      EXPECT_EQ(reading.samples, speech()) << stand_in;
      EXPECT_THAT(reading.warnings, IsEmpty()) << stand_in;
    }
  }
}

TEST_F(Reader, AWavWithNoSamplesIsEmpty) { EXPECT_THAT(read(convert("none.wav", "-t 0")).samples, IsEmpty()); }

// The pipe stays open, so a reader that wants more than has been written never returns.
TEST_F(Reader, ALiveReaderGivesWhatHasArrived) {
  for (const bool raw : {false, true}) {
    PipedInput input;
    const std::string bytes = bytes_of(speech_file()).substr(raw ? 44 : 0);
    input.write(bytes.substr(0, kRate));
    AudioReader reader("-", {.raw = raw ? std::optional(RawPcm{}) : std::nullopt, .live = true});
    std::vector<float> samples;
    const auto take = [&] { std::ranges::copy(reader.read().samples, std::back_inserter(samples)); };
    while (samples.size() < kRate / 3) take();
    input.write(bytes.substr(kRate, 10 * kRate));
    take();
    EXPECT_GT(samples.size(), 5 * kRate);
    input.write(bytes.substr(11 * kRate));
    input.close();
    std::ranges::copy(read_all(reader), std::back_inserter(samples));
    EXPECT_EQ(samples, speech());
  }
}

TEST_F(Reader, StopEndsAWaitWithoutAWarning) {
  const PipedInput input;
  input.write(bytes_of(speech_file()).substr(0, kRate + 1));
  AudioReader reader("-", {.live = true});
  EXPECT_FALSE(reader.read().empty());
  const std::jthread stopper([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    reader.stop();
  });
  EXPECT_LT(read_all(reader).size(), kRate);
  EXPECT_THAT(reader.take_warnings(), IsEmpty());
}

}  // namespace
}  // namespace myna::test
