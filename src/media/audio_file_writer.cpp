#include "media/audio_file_writer.h"

#include <string>
#include <system_error>

#include "core/ascii.h"

namespace myna {
namespace {

bool is_pipe_or_device(const std::filesystem::path& path) {
  std::error_code absent;
  return is_other(path, absent);
}

}  // namespace

std::optional<AudioFormat> audio_format_of(const std::filesystem::path& path) {
  const std::string extension = lower_case(path.extension().string());
  if (extension.empty()) return std::nullopt;
  return audio_format_named(extension == ".ogg" ? "opus" : extension.substr(1));
}

AudioFileWriter::AudioFileWriter(const std::filesystem::path& path, const AudioEncoderOptions& options)
    : is_streamed_(options.streamed || is_pipe_or_device(path)),
      encoder_({.format = options.format,
                .rate = options.rate,
                .output_rate = options.output_rate,
                .streamed = is_streamed_,
                .bit_rate = options.bit_rate}),
      file_(path, /*size=*/0) {}

void AudioFileWriter::write(std::span<const float> samples) {
  encoder_.push(samples);
  file_.write(encoder_.take());
}

void AudioFileWriter::finish() {
  file_.write(encoder_.finish());
  if (!is_streamed_) file_.rewrite_start(encoder_.final_header());
  file_.commit();
}

}  // namespace myna
