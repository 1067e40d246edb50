#include "cli/speech/audio_output.h"

#include <chrono>
#include <thread>

#include "cli/terminal.h"
#include "core/ascii.h"
#include "core/platform/descriptors.h"
#include "media/audio_file_writer.h"
#include "media/loudspeaker.h"

namespace myna::cli {
namespace {

namespace fs = std::filesystem;

// Standard output, a pipe or a device.
bool is_stream(const fs::path& path) {
  std::error_code absent;
  return path == "-" || fs::is_other(path, absent);
}

AudioFormat format_of(const OutputSettings& settings) {
  if (settings.format) return *settings.format;
  const std::string extension = lower_case(settings.path.extension().string());
  if (extension.empty()) return AudioFormat::wav;
  const std::optional<AudioFormat> format = audio_format_of(settings.path);
  require_usage(format.has_value(), "expected an output of type {}, found \"{}\"", alternatives(kAudioFormatNames),
                extension);
  return *format;
}

class FileOutput final : public AudioOutput {
 public:
  FileOutput(const fs::path& path, const AudioEncoderOptions& options) : writer_(path, options) {}

  void write(std::span<const float> samples) override { writer_.write(samples); }
  void finish() override { writer_.finish(); }

 private:
  AudioFileWriter writer_;
};

class StandardOutput final : public AudioOutput {
 public:
  explicit StandardOutput(const AudioEncoderOptions& options) : encoder_(options) {}

  void write(std::span<const float> samples) override {
    encoder_.push(samples);
    print_result(encoder_.take());
  }

  void finish() override { print_result(encoder_.finish()); }

 private:
  AudioEncoder encoder_;
};

class PlayedOutput final : public AudioOutput {
 public:
  PlayedOutput(const std::string& device, int rate) : loudspeaker_({.device = device, .rate = rate}) {}

  // Staying just ahead keeps the progress bar true, and wastes little if the listener stops.
  void write(std::span<const float> samples) override {
    constexpr double kMostSecondsAhead = 10;
    loudspeaker_.play(samples);
    std::this_thread::sleep_for(std::chrono::duration<double>(loudspeaker_.queued_seconds() - kMostSecondsAhead));
  }

  void finish() override { loudspeaker_.drain(); }

 private:
  Loudspeaker loudspeaker_;
};

}  // namespace

FlagGroup output_flags(OutputSettings& settings) {
  return {"Output",
          {{"-o,--output", "FILE", "Write a file, or - for standard output [play it]", name_into(settings.path)},
           {"--format", "TYPE", fmt::format("{} [by the extension, or wav]", alternatives(kAudioFormatNames)),
            parse_into(settings.format, rule::Choice<AudioFormat>{kAudioFormatNames})},
           {"--rate", "HZ", "The sample rate to write [the model's]", integer_into(settings.rate, 8000, 192000)},
           {"--loudspeaker", "NAME", "Where to play: an index, or a part of a name", text_into(settings.loudspeaker)}}};
}

void check_output(const OutputSettings& settings) {
  if (settings.path.empty()) {
    return require_usage(!settings.format && settings.rate == 0, "--format and --rate need -o FILE, or -o -");
  }
  require_usage(settings.loudspeaker.empty(), "--loudspeaker and -o conflict");
  require_usage(settings.path != "-" || !output_is_terminal(), "standard output is a terminal; redirect it for -o -");
  format_of(settings);
}

bool is_live(const OutputSettings& settings) { return settings.path.empty() || is_stream(settings.path); }

void require_kept(const OutputSettings& settings, const fs::path& input, std::string_view what) {
  if (is_stream(settings.path)) return;  // It holds nothing to lose.
  std::error_code absent;
  require_usage(!fs::equivalent(path_or_standard_input(input), settings.path, absent),
                "the output would replace the {}", what);
}

std::unique_ptr<AudioOutput> open_output(const OutputSettings& settings, int rate) {
  const AudioEncoderOptions options{
      .format = format_of(settings), .rate = rate, .output_rate = settings.rate, .streamed = is_stream(settings.path)};
  if (settings.path == "-") return std::make_unique<StandardOutput>(options);
  if (!settings.path.empty()) return std::make_unique<FileOutput>(settings.path, options);
  try {
    return std::make_unique<PlayedOutput>(settings.loudspeaker, rate);
  } catch (const Error& error) {
    fail("{}; write a file with -o", error.what());
  }
}

}  // namespace myna::cli
