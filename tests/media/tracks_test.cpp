#include "media/recordings.h"

namespace myna::test {
namespace {

namespace fs = std::filesystem;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::FieldsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class Tracks : public Recordings {
 protected:
  // Three seconds of silence, the speech, and two seconds of a tone.
  fs::path three_tracks(int main_track) const {
    return make("three.mkv",
                fmt::format("-f lavfi -t 3 -i anullsrc -i speech.wav -f lavfi -i sine=d=2 -map 0 -map 1 -map 2 "
                            "-c:a flac -metadata:s:1 language=ger -metadata:s:1 title=Microphone "
                            "-metadata:s:2 language=fre -disposition:{} default",
                            main_track - 1));
  }
};

TEST_F(Tracks, AreListed) {
  EXPECT_THAT(list_audio_tracks(three_tracks(1)),
              ElementsAre(FieldsAre(1, "", "", "flac", 2), FieldsAre(2, "ger", "Microphone", "flac", 1),
                          FieldsAre(3, "fre", "", "flac", 1)));
}

TEST_F(Tracks, TheMainOneIsReadAndTheOthersAreNamed) {
  const Reading reading = read(three_tracks(3));
  EXPECT_EQ(reading.samples.size(), 2 * kRate);
  EXPECT_THAT(reading.warnings,
              ElementsAre(EndsWith("reading audio track 3 (fre); the other tracks are 1, 2 (ger, \"Microphone\")")));
}

TEST_F(Tracks, ASilentOneIsPassedOver) {
  const Reading reading = read(three_tracks(1));
  EXPECT_EQ(reading.samples, speech());
  EXPECT_THAT(reading.warnings, ElementsAre(HasSubstr("track 2 (ger, \"Microphone\"), because track 1 is silent")));
}

TEST_F(Tracks, OnAPipeASilentOneIsReported) {
  const PipedInput input(bytes_of(three_tracks(1)));
  EXPECT_THAT(read("-").warnings,
              ElementsAre(HasSubstr("reading audio track 1"), HasSubstr("is silent; choose one of 2")));
}

TEST_F(Tracks, APipedMp4IsTriedLikeAFile) {
  const PipedInput input(bytes_of(make("two.m4a", "-f lavfi -t 3 -i anullsrc -i speech.wav -map 0 -map 1")));
  EXPECT_LT(error_db(read("-").samples, speech()), -20);
}

TEST_F(Tracks, OneIsChosenByNumberOrLanguage) {
  const fs::path path = three_tracks(3);
  for (const char* track : {"2", "ger", "DEU", "de", "de-AT"}) {
    const Reading reading = read(path, {.track = track});
    EXPECT_EQ(reading.samples, speech()) << track;
    EXPECT_THAT(reading.warnings, IsEmpty());
  }
  EXPECT_THAT(read(path, {.track = "1"}).samples, Each(0));
  for (const char* track : {"0", "4", "-1", "en", "2x", "99999999999"}) {
    EXPECT_ERROR(read(path, {.track = track}), fmt::format("has no audio track \"{}\", only 1, 2 (ger", track));
  }
  EXPECT_ERROR(read(speech_file(), {.track = "2"}), "only 1");
}

TEST_F(Tracks, AllAreChannelsOfTheLongestOnesLength) {
  const fs::path path = three_tracks(1);
  std::vector<float> tone = read(path, {.track = "3"}).samples, mean = speech();
  tone.resize(speech().size());
  EXPECT_THAT(read_channels(path, {.track = "all"}), ElementsAre(Each(0), speech(), tone));
  for (std::size_t i = 0; i < mean.size(); ++i) mean[i] = (mean[i] + tone[i]) / 3;
  EXPECT_LT(error_db(read(path, {.track = "all"}).samples, mean), -120);
  EXPECT_THAT(read_channels(convert("one.wav", "-af 'pan=stereo|c0=c0|c1=c0'"), {.track = "all"}),
              ElementsAre(speech()));
  const PipedInput input(bytes_of(path));
  EXPECT_ERROR(read("-", {.track = "all"}), "only from a file");
}

}  // namespace
}  // namespace myna::test
