#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace myna {

// Opus is in Ogg. AAC is in ADTS, or as `m4a` and `m4b` in MP4. The last three have 16 bits a sample, and `pcm` is
// little-endian with no header.
enum class AudioFormat : std::uint8_t { mp3, opus, aac, m4a, m4b, flac, wav, pcm };

inline constexpr auto kAudioFormatNames =
    std::to_array<std::string_view>({"mp3", "opus", "aac", "m4a", "m4b", "flac", "wav", "pcm"});

inline bool is_lossless(AudioFormat format) { return format >= AudioFormat::flac; }

std::optional<AudioFormat> audio_format_named(std::string_view name);
std::string_view media_type(AudioFormat format);  // Such as "audio/mpeg".
bool has_rate(AudioFormat format, int rate);

struct AudioEncoderOptions {
  AudioFormat format = AudioFormat::mp3;
  int rate = 16000;       // Of the samples.
  int output_rate = 0;    // 0: `rate`. One that the format lacks becomes the next above it, or its highest.
  bool streamed = false;  // The first bytes cannot be written again, so the header states no length.
  bool is_short = false;  // A WAV file then has the plain header of 44 bytes, with no room to become RF64.
  int bit_rate = 0;       // Bits a second. 0: one that suits speech at that rate.
};

// Turns mono samples into a file's bytes. How the samples are cut into chunks makes no difference. MP3's bit rate
// is constant so that players seek exactly.
class AudioEncoder {
 public:
  explicit AudioEncoder(const AudioEncoderOptions& options = {});
  AudioEncoder(AudioEncoder&&) noexcept;
  AudioEncoder& operator=(AudioEncoder&&) noexcept;
  ~AudioEncoder();

  void push(std::span<const float> samples);

  // The bytes that have come since the last call.
  std::string take();

  // The rest: the whole file, if nothing was taken. Nothing may be pushed afterwards.
  std::string finish();

  // After `finish`, what to write over the start of the bytes that were taken, now that the length is known.
  const std::string& final_header() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace myna
