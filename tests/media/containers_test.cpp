#include <algorithm>
#include <map>
#include <random>

#include "media/recordings.h"

namespace myna::test {
namespace {

namespace fs = std::filesystem;
using ::testing::AnyOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class Containers : public Recordings {
 protected:
  // The bytes must read the same from a file and from a pipe.
  Reading read_both_ways(const std::string& bytes) const {
    Reading from_file = read(write("input", bytes));
    const PipedInput input(bytes);
    const Reading from_pipe = read("-");
    EXPECT_NEAR(from_pipe.samples.size(), from_file.samples.size(), kRate / 5.0);  // A pipe hides an MP3's padding.
    if (from_file.warnings.empty()) {
      EXPECT_THAT(from_pipe.warnings, IsEmpty());
    }
    return from_file;
  }

  std::string broadcast(std::string_view arguments) const {
    return bytes_of(convert("part.ts", fmt::format("-mpegts_flags initial_discontinuity {}", arguments)));
  }
};

// The error of the best match for `expected`'s middle seconds, within `slack` samples of `start`.
double error_near(const std::vector<float>& samples, int start, int slack, const std::vector<float>& expected) {
  constexpr int kLength = 2000;
  double worst = -200;
  for (const int at : {kRate, 5 * kRate}) {
    double best = 0;
    for (int first = std::max(start + at - slack, 0); first <= start + at + slack; ++first) {
      if (first + kLength > std::ssize(samples)) break;
      best = std::min(best, error_db(std::span(samples).subspan(first), std::span(expected).subspan(at, kLength)));
    }
    worst = std::max(worst, best);
  }
  return worst;
}

struct Join {
  const char* extension;
  const char* first;
  const char* second;
};

TEST_F(Containers, JoinedFilesGiveAllTheirSpeechOnTimeWithoutAWarning) {
  const int length = static_cast<int>(speech().size());
  for (const auto& [extension, first, second] : std::to_array<Join>({
           {"wav", "", ""},
           {"wav", "-ar 11025 -c:a pcm_s24le", "-ar 22050 -ac 2"},
           {"flac", "", "-ar 48000"},
           {"mp3", "-ar 44100 -b:a 96k", "-ar 22050 -b:a 64k -write_id3v1 1 -metadata title=Two"},
           {"mp3", "-b:a 64k -id3v2_version 0", "-ar 48000 -b:a 96k -id3v2_version 0"},
           {"ogg", "-q:a 6", "-q:a 6 -ar 48000"},
           {"ogg", "-q:a 6 -ar 48000 -ac 2", "-q:a 6"},
           {"ogg", "-c:a libopus", "-c:a libvorbis -q:a 6"},
           {"aac", "-ar 22050", "-ar 48000"},
           {"aac", "-ar 48000", "-ar 22050"},
           {"ts", "-c:a aac", "-c:a aac -ar 48000"},
           {"ts", "-c:a aac -ar 48000", "-c:a aac"},
       })) {
    SCOPED_TRACE(fmt::format("{}: {}, then {}", extension, first, second));
    const std::string name = fmt::format("part.{}", extension), head = bytes_of(convert(name, first));
    const Reading joined = read_both_ways(head + bytes_of(convert(name, second)));
    EXPECT_THAT(joined.warnings, IsEmpty());
    EXPECT_NEAR(joined.samples.size(), 2 * length, kRate / 4.0);  // Encoders pad both ends.
    EXPECT_LT(error_near(joined.samples, length, kRate / 4, speech()), -8);
    const Reading late = read(folder_ / "input", {.offset = 12});
    EXPECT_NEAR(late.samples.size() + 12 * kRate, joined.samples.size(), kRate / 20.0);
  }
}

TEST_F(Containers, ALinkIsFoundWhereverTheReadsCutItsStart) {
  const std::string mp3 = bytes_of(convert("part.mp3", "-t 1"));
  for (std::size_t before_cut = 0; before_cut < 14; ++before_cut) {
    std::string padded = mp3;
    padded.resize((1 << 16) - before_cut);
    const Reading reading = read(write("joined.mp3", padded + mp3));
    EXPECT_NEAR(reading.samples.size(), 2 * kRate, kRate / 50.0);
    EXPECT_THAT(reading.warnings, IsEmpty());
  }
  const std::string part = bytes_of(convert("part.flac", "-t 0.5"));
  EXPECT_EQ(read(write("many.flac", part + part + part + part)).samples.size(), 2 * kRate);
}

TEST_F(Containers, TagsAreNeitherAudioNorDamage) {
  const std::string mp3 = bytes_of(convert("a.mp3", "-id3v2_version 0"));
  const std::string ape = "APETAGEX" + std::string(5000, 'x');
  const std::string id3 = std::string(4096, 'x').insert(0, "ID3\4\0\0\0\0\x20\0", 10);
  const std::size_t length = read(folder_ / "a.mp3").samples.size();
  const std::map<std::string, int> copies_in{{id3 + id3 + mp3, 1}, {mp3 + id3, 1}, {mp3 + ape + mp3, 2}};
  for (const auto& [bytes, copies] : copies_in) {
    const Reading reading = read(write("tagged.mp3", bytes));
    EXPECT_THAT(reading.warnings, IsEmpty());
    EXPECT_NEAR(reading.samples.size(), copies * length, kRate / 4.0);
  }
}

void set_length(std::string& bytes, std::size_t field, std::size_t length) {
  const auto value = static_cast<std::uint32_t>(length);
  bytes.replace(field, 4, reinterpret_cast<const char*>(&value), 4);
}

TEST_F(Containers, AWavIsReadPastAStaleHeader) {
  for (const std::size_t announced : {0, 2, 64'000}) {
    std::string bytes = bytes_of(speech_file());
    set_length(bytes, 4, announced + 36);
    set_length(bytes, 40, announced);
    const Reading reading = read_both_ways(bytes);
    EXPECT_EQ(reading.samples, speech()) << announced;
    EXPECT_THAT(reading.warnings, IsEmpty());
    EXPECT_NEAR(AudioReader(folder_ / "input").expected_duration().value_or(0), 7.1, 0.01);
  }
}

TEST_F(Containers, ChunksAfterAWavsSamplesAreNotSamples) {
  for (const auto& [name, is_announced] : {std::pair("LIST", false), {"id3 ", false}, {"iXML", true}}) {
    std::string chunk = name + std::string(20'004, 'x');
    set_length(chunk, 4, chunk.size() - 8);
    std::string bytes = bytes_of(speech_file()) + chunk;
    if (is_announced) set_length(bytes, 4, bytes.size() - 8);
    const Reading reading = read_both_ways(bytes);
    EXPECT_EQ(reading.samples, speech()) << name;
    EXPECT_THAT(reading.warnings, IsEmpty());
    EXPECT_EQ(read_both_ways(bytes + bytes).samples.size(), 2 * speech().size()) << name;
  }
}

TEST_F(Containers, DamageIsNeverSilent) {
  std::mt19937 random(1);
  for (const char* name :
       {"a.opus", "a.ogg", "a.webm", "a.mka", "a.flac", "a.mp3", "a.aac", "a.ac3", "a.ts", "a.m4a"}) {
    const std::string whole = bytes_of(make(name, "-stream_loop 2 -i speech.wav -ar 48000"));
    for (const bool is_noise : {false, true}) {
      std::string bytes = whole;
      std::generate_n(bytes.begin() + bytes.size() / 2, bytes.size() / 10, [&] { return is_noise ? random() : 0; });
      EXPECT_THAT(read(write(name, bytes)).warnings,
                  Contains(AnyOf(HasSubstr("damaged at"), HasSubstr("are missing at"))))
          << name << (is_noise ? " with noise" : " with zeros");
    }
  }
}

TEST_F(Containers, DamageKeepsLaterTimesAndEveryPlaceIsCounted) {
  const fs::path path = make("a.opus", "-stream_loop 2 -i speech.wav");
  std::string bytes = bytes_of(path);
  for (const std::size_t at : {bytes.size() / 4, bytes.size() * 3 / 4}) std::fill_n(bytes.begin() + at, 500, '\0');
  const Reading reading = read(write("damaged.opus", bytes));
  EXPECT_EQ(reading.samples.size(), read(path).samples.size());
  EXPECT_THAT(reading.warnings, ElementsAre(HasSubstr("1.0 s of audio are missing at"), HasSubstr("in 2 places")));

  bytes = bytes_of(path);
  std::fill(bytes.begin() + bytes.size() / 2, bytes.end(), '\0');
  EXPECT_THAT(read(write("unfinished.opus", bytes)).warnings, ElementsAre(HasSubstr("cut off")));
}

TEST_F(Containers, APauseInTheRecordingIsNoDamage) {
  EXPECT_THAT(read(convert("pause.webm", "-af 'asetpts=PTS+gt(T\\,3)*5/TB'")).warnings, IsEmpty());
}

TEST_F(Containers, ABroadcastsSoundMayStartLate) {
  for (const int start : {8, 25}) {
    const fs::path path = make(
        "late.ts", fmt::format("-f lavfi -i testsrc=s=32x32:r=5:d=33 -itsoffset {} -i speech.wav -c:a aac", start));
    const Reading reading = read_both_ways(bytes_of(path));
    EXPECT_LT(error_near(reading.samples, start * kRate, kRate / 4, speech()), -12) << start;
    EXPECT_THAT(reading.warnings, IsEmpty());
  }
}

TEST_F(Containers, ABroadcastsSoundMayBeAnnouncedLate) {
  const std::string mute = bytes_of(make("mute.ts", "-f lavfi -i testsrc=s=32x32:r=5:d=20"));
  const Reading reading =
      read_both_ways(mute + broadcast("-c:a aac -streamid 0:300 -tables_version 1 -output_ts_offset 20"));
  EXPECT_LT(error_near(reading.samples, 20 * kRate, kRate / 2, speech()), -12);
}

TEST_F(Containers, ABroadcastsTrackIsFollowedToAnotherStreamAndBack) {
  const int length = static_cast<int>(speech().size());
  for (const char* middle : {"-c:a aac -streamid 0:300", "-c:a mp2 -ar 48000 -streamid 0:300"}) {
    std::string bytes = broadcast("-c:a aac");
    bytes += broadcast(fmt::format("{} -tables_version 1 -output_ts_offset 7.1", middle));
    bytes += broadcast("-c:a aac -tables_version 2 -output_ts_offset 14.2");
    const Reading reading = read_both_ways(bytes);
    EXPECT_NEAR(reading.samples.size(), 3 * length, kRate / 2.0) << middle;
    for (const int part : {0, 1, 2}) {
      EXPECT_LT(error_near(reading.samples, part * length, kRate / 2, speech()), -12) << middle << ", part " << part;
    }
  }
}

TEST_F(Containers, AStreamThatRunsBesideTheTrackNeverReplacesIt) {
  const fs::path path = make("two.ts", "-t 4 -i speech.wav -f lavfi -i sine=d=12 -map 0 -map 1 -c:a aac");
  EXPECT_NEAR(read(path, {.track = "1"}).samples.size(), 4 * kRate, kRate / 4.0);
}

}  // namespace
}  // namespace myna::test
