#pragma once

#include <filesystem>
#include <optional>
#include <span>

#include "core/atomic_file.h"
#include "media/audio_encoder.h"

namespace myna {

std::optional<AudioFormat> audio_format_of(const std::filesystem::path& path);  // By its extension, in any case.

// Encodes mono samples into a file, which appears only at `finish`. A pipe or a device gets them as they come.
class AudioFileWriter {
 public:
  AudioFileWriter(const std::filesystem::path& path, const AudioEncoderOptions& options);

  void write(std::span<const float> samples);
  void finish();

 private:
  bool is_streamed_;
  AudioEncoder encoder_;
  AtomicFile file_;
};

}  // namespace myna
