#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace myna {

enum class AudioFormat : std::uint8_t { mp3 };

std::string_view media_type(AudioFormat format);  // Such as "audio/mpeg".

struct AudioEncoderOptions {
  AudioFormat format = AudioFormat::mp3;
  int rate = 16000;      // Of the samples and of the file, so one that the format allows.
  int bit_rate = 32000;  // Bits a second, constant so that players seek exactly. The default suits speech.
};

// Turns mono samples into a file's bytes in memory. How the samples are cut into chunks makes no difference.
class AudioEncoder {
 public:
  explicit AudioEncoder(const AudioEncoderOptions& options = {});
  AudioEncoder(AudioEncoder&&) noexcept;
  AudioEncoder& operator=(AudioEncoder&&) noexcept;
  ~AudioEncoder();

  void push(std::span<const float> samples);

  // The whole file. Nothing may be pushed afterwards.
  std::string finish();

 private:
  class Muxer;
  std::unique_ptr<Muxer> muxer_;
};

}  // namespace myna
