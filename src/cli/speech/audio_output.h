#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "cli/flags.h"
#include "media/audio_encoder.h"

namespace myna::cli {

struct OutputSettings {
  std::filesystem::path path;  // "-" is standard output, and none the loudspeaker.
  std::optional<AudioFormat> format;
  int rate = 0;      // 0: that of the samples.
  int bit_rate = 0;  // 0: one that suits the rate.
  std::string loudspeaker;
};

FlagGroup output_flags(OutputSettings& settings);

AudioFormat format_of(const OutputSettings& settings);  // A usage error for an unknown extension.

// Refuses settings that cannot work, before a model is loaded for nothing.
void check_output(const OutputSettings& settings);

// Whether someone may hear the samples as they come: unless they go to a file.
bool is_live(const OutputSettings& settings);

// A usage error if the output is the file `input`, which is called `what`. "-" is standard input.
void require_kept(const OutputSettings& settings, const std::filesystem::path& input, std::string_view what);

// Where samples go. A file appears only at `finish`.
class AudioOutput {
 public:
  virtual ~AudioOutput() = default;

  virtual void write(std::span<const float> samples) = 0;
  virtual void finish() = 0;
};

std::unique_ptr<AudioOutput> open_output(const OutputSettings& settings, int rate);

}  // namespace myna::cli
