#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "media/audio_reader.h"
#include "media/recordings.h"

namespace myna::test {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::StartsWith;
using BadInput = Recordings;

TEST_F(BadInput, NamesTheFileAndTheCause) {
  EXPECT_ERROR(read(folder_ / "missing.wav"), "missing.wav: No such file or directory");
  EXPECT_ERROR(read(folder_ / "two\nlines.wav"), "two?lines.wav: No such file");
  EXPECT_ERROR(read(folder_.path()), "found a folder");
  EXPECT_ERROR(read(write("empty.wav", "")), "empty.wav: expected audio or video, but it is empty");
  EXPECT_ERROR(read(make("mute.mp4", "-f lavfi -i color=s=32x32:d=1 -c:v mpeg4")), "mute.mp4: has no audio stream");
  EXPECT_ERROR(read(write("header.wav", bytes_of(speech_file()).substr(0, 44))), "it is cut off");
  const PipedInput nothing("");
  EXPECT_ERROR(read("-"), "standard input: expected audio or video, but it is empty");
}

TEST_F(BadInput, TextIsNotAudioUnderAnyName) {
  for (const int lines : {1, 3000}) {
    std::string text;
    for (int line = 0; line < lines; ++line) text += "These are the minutes of the meeting.\n";
    for (const char* name : {"notes", "notes.txt", "notes.wav", "notes.mp3", "notes.m4a", "notes.flac", "notes.aac"}) {
      EXPECT_ERROR(read(write(name, text)), "not an audio or video file") << name << " of " << lines << " lines";
    }
  }
}

TEST_F(BadInput, RefusesImpossibleFormats) {
  const auto path = write("samples.raw", as_16_bit(speech()));
  EXPECT_ERROR(read(path, {.raw = RawPcm{.format = "concat"}}), "expected a sample format among s16le");
  EXPECT_ERROR(read(path, {.raw = RawPcm{.rate = 1}}), "expected a sample rate from 1000");
  EXPECT_ERROR(read(path, {.raw = RawPcm{.channels = 0}}), "expected a positive rate and channel count");
  EXPECT_ERROR(read(path, {.raw = RawPcm{.channels = 65}}), "expected 1 to 64 channels");
}

TEST_F(BadInput, ACutOffFileGivesWhatIsThereAndOneWarning) {
  for (const char* name : {"a.wav", "a.flac", "a.mp3", "a.m4a", "a.opus", "a.ogg", "a.webm", "a.avi"}) {
    const auto path = convert(name, std::string_view(name) == "a.m4a" ? "-movflags +faststart" : "");
    const Reading cut = read(write("cut", bytes_of(path).substr(0, file_size(path) * 2 / 3)));
    EXPECT_NEAR(cut.samples.size(), 4.3 * kRate, 1.4 * kRate) << name;
    EXPECT_LT(error_db(read(path).samples, cut.samples), -20) << name;
    EXPECT_THAT(cut.warnings, ElementsAre(AllOf(StartsWith(folder_ / "cut"), HasSubstr("cut off after")))) << name;
  }
}

TEST_F(BadInput, APipedMp4IsCopiedToTmpdir) {
  const PipedInput input(bytes_of(convert("a.m4a")));
  const auto read_with_absent_folder = [] {
    setenv("TMPDIR", "/absent", 1);
    try {
      read("-");
    } catch (const std::system_error& error) {
      std::fputs(error.what(), stderr);
    }
    std::_Exit(0);
  };
  EXPECT_EXIT(read_with_absent_folder(), ::testing::ExitedWithCode(0), "temporary file in /absent: No such file");
}

TEST_F(BadInput, AnMp4WhoseIndexIsOutOfReachSaysSo) {
  const std::string bytes = bytes_of(convert("a.m4a", "-ar 48000 -b:a 200k"));
  EXPECT_ERROR(read(write("cut.m4a", bytes.substr(0, bytes.size() / 2))), "the MP4 index is missing");
  const PipedInput input(bytes);
  EXPECT_ERROR(read("-", {.live = true}), "cannot be read live");
}

TEST_F(BadInput, AudioAfterDamageKeepsItsTime) {
  const auto path = convert("a.m4a");
  std::string bytes = bytes_of(path);
  std::fill_n(bytes.begin() + bytes.size() / 3, 4000, '\xFF');
  const Reading damaged = read(write("damaged.m4a", bytes));
  EXPECT_THAT(damaged.warnings, ElementsAre(HasSubstr("damaged at 2.")));
  const std::vector<float> whole = read(path).samples;
  ASSERT_EQ(damaged.samples.size(), whole.size());
  EXPECT_LT(error_db(std::span(damaged.samples).subspan(4 * kRate), std::span(whole).subspan(4 * kRate)), -20);
}

TEST_F(BadInput, RandomDamageGivesFiniteSamplesOrAnErrorAndPrintsNothing) {
  std::mt19937 random(1);
  int readable = 0;
  for (const char* name : {"a.wav", "a.flac", "a.mp3", "a.m4a", "a.ogg", "a.webm"}) {
    const std::string original = bytes_of(convert(name, "-t 1 -ac 2"));
    ::testing::internal::CaptureStderr();
    for (int trial = 0; trial < 30; ++trial) {
      std::string bytes = original;
      for (int hit = 0; hit < 4; ++hit) bytes[random() % (hit == 0 ? 100 : bytes.size())] = static_cast<char>(random());
      const PipedInput input(bytes);
      try {
        const Reading reading = read("-", {.duration = 10});
        EXPECT_TRUE(std::ranges::all_of(reading.samples, [](float sample) { return std::isfinite(sample); }));
        ++readable;
      } catch (const Error& error) {
        EXPECT_THAT(error.what(), StartsWith("standard input: "));
      }
    }
    EXPECT_EQ(::testing::internal::GetCapturedStderr(), "");
  }
  EXPECT_GT(readable, 60);
}

// Names are relative to the folder here.
class InFolder : public Recordings {
 protected:
  void SetUp() override { fs::current_path(folder_.path()); }
  void TearDown() override { fs::current_path(original_); }

  fs::path original_ = fs::current_path();
};

TEST_F(InFolder, ANameIsNeverAUrl) {
  for (const char* name :
       {"12:30 call.wav", "pipe:0", "http:talk.wav", "concat:a|b", "-i", "frame%03d.png", "é 語?.m3u8"}) {
    fs::copy_file(speech_file(), name);
    EXPECT_EQ(read(name).samples, speech()) << name;
  }
}

TEST_F(InFolder, APlaylistOpensNothingElse) {
  const int listener = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t length = sizeof address;
  ASSERT_EQ(bind(listener, reinterpret_cast<sockaddr*>(&address), length), 0);
  ASSERT_EQ(listen(listener, 1), 0);
  getsockname(listener, reinterpret_cast<sockaddr*>(&address), &length);

  convert("part.mp3");
  EXPECT_ERROR(read(write("list.wav", "ffconcat version 1.0\nfile part.mp3\n")), "found a playlist");
  for (const std::string& entry :
       {std::string("part.mp3"), fmt::format("http://127.0.0.1:{}/", ntohs(address.sin_port))}) {
    const std::string list = "#EXTM3U\n#EXT-X-TARGETDURATION:8\n#EXTINF:7,\n" + entry + "\n#EXT-X-ENDLIST\n";
    EXPECT_ERROR(read(write("list.m3u8", list)), "found a playlist");
  }
  EXPECT_LT(accept(listener, nullptr, nullptr), 0);
  close(listener);
}

}  // namespace
}  // namespace myna::test
