#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "media/audio_tracks.h"
#include "text/options/fields.h"

namespace myna {

// Interleaved samples with no header.
struct RawPcm {
  std::string format = "s16le";  // FFmpeg's name: s16le, s24le, s32le, f32le, f64le, their "be" forms, u8, mulaw, alaw.
  int rate = 16000;
  int channels = 1;
};

inline constexpr std::string_view kAllTracks = "all";

struct AudioReaderOptions {
  int rate = 16000;
  double offset = 0;               // Seconds to skip. If no audio is left after them, `read` fails.
  std::optional<double> duration;  // Seconds to read, or fewer if the recording ends first.
  bool separate_channels = false;  // Otherwise they are mixed to one.
  std::optional<RawPcm> raw;
  bool live = false;  // For a pipe that fills in real time: look at as little as possible before the first samples.

  // An audio track's number from 1, or its language as an ISO 639 code. `kAllTracks` makes each track one channel, and
  // needs a file. Without a choice the file's main track is read, or the first that is not silent if that one is.
  std::string track;

  // For separate channels that are one microphone each: mutes a channel where it only overhears another's speaker.
  bool suppress_bleed = false;
};

inline constexpr std::tuple kAudioReaderFields{
    field("offset", &AudioReaderOptions::offset, rule::Seconds(),
          "Start here, in seconds or as [H:]M:S. Times in the results still count from the recording's start"),
    field("duration", &AudioReaderOptions::duration, rule::Seconds{0.001, rule::kInfinity}, "Stop after this long"),
    field("track", &AudioReaderOptions::track, rule::Name{"TRACK"},
          "The audio track to read: its number from 1, its language, or all")};

// A stretch of audio, one channel after another.
struct AudioChunk {
  std::span<const float> samples;
  std::size_t frames = 0;  // Samples in each channel.

  bool empty() const { return frames == 0; }
  std::span<const float> channel(int index) const { return samples.subspan(index * frames, frames); }
};

// Decodes the sound of any audio or video file as a stream of finite samples, in flat memory. Sample n is the
// recording at offset + n / rate seconds: gaps in the recording's timestamps come out as silence. Files that were
// joined end to end are read as one.
//
// The first reader in a process loads FFmpeg's libraries, which takes tens of milliseconds. Open it on another thread
// to overlap that with other work.
class AudioReader {
 public:
  // `path` is a file's name, never a URL; "-" is standard input. No other file is opened.
  explicit AudioReader(const std::filesystem::path& path, const AudioReaderOptions& options = {});
  AudioReader(AudioReader&&) noexcept;
  AudioReader& operator=(AudioReader&&) noexcept;
  ~AudioReader();

  int channels() const;  // Of each chunk: 1, unless they are separate.

  // Seconds that `read` will give in all, if the file says. For showing progress; it may be wrong.
  std::optional<double> expected_duration() const;

  // The next samples, valid until the next call; empty only at the end. A live reader waits for some, and gives all
  // that have arrived. Damage after the start is a warning, not an error.
  AudioChunk read();

  // Ends the audio early, also while `read` waits on a pipe. Safe from another thread or a signal handler.
  void stop();

  // Each is one line that starts with the file's name.
  std::vector<std::string> take_warnings();

 private:
  class Pipeline;
  std::unique_ptr<Pipeline> pipeline_;
};

// The audio tracks that a file announces at its start.
std::vector<AudioTrack> list_audio_tracks(const std::filesystem::path& path);

// All that is left of the reader's first channel.
std::vector<float> read_all(AudioReader& reader);

}  // namespace myna
