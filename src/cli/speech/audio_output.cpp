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

// "64", "64k" and "64000" are the same.
std::optional<int> parse_bit_rate(std::string_view text) {
  const bool has_unit = text.ends_with('k') || text.ends_with('K');
  const std::optional<int> number = rule::Range{8, 320000}.parse(text.substr(0, text.size() - (has_unit ? 1 : 0)));
  if (number && *number <= 320) return *number * 1000;
  return !has_unit && number >= 8000 ? number : std::nullopt;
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

AudioFormat format_of(const OutputSettings& settings) {
  if (settings.format) return *settings.format;
  const std::string extension = lower_case(settings.path.extension().string());
  if (extension.empty()) return AudioFormat::wav;
  const std::optional<AudioFormat> format = audio_format_of(settings.path);
  require_usage(format.has_value(), "expected an output of type {}, found \"{}\"", alternatives(kAudioFormatNames),
                extension);
  return *format;
}

FlagGroup output_flags(OutputSettings& settings) {
  return {
      "Output",
      {{"-o,--output", "FILE", "Write a file, or - for standard output [play it]", name_into(settings.path)},
       {"--format", "TYPE", fmt::format("{} [by the extension, or wav]", alternatives(kAudioFormatNames)),
        parse_into(settings.format, rule::Choice<AudioFormat>{kAudioFormatNames})},
       {"--rate", "HZ", "The sample rate to write [the model's]", integer_into(settings.rate, 8000, 192000)},
       {"--bitrate", "KBPS", "Kilobits a second, such as 64 [48 at 24 kHz]",
        parse_into(settings.bit_rate, rule::Custom<int>{OptionType::text, "KBPS", "8 to 320 kbit/s", parse_bit_rate})},
       {"--loudspeaker", "NAME", "Where to play: an index, or a part of a name", text_into(settings.loudspeaker)}}};
}

void check_output(const OutputSettings& settings) {
  if (settings.path.empty()) {
    return require_usage(!settings.format && settings.rate == 0 && settings.bit_rate == 0,
                         "--format, --rate and --bitrate need -o FILE, or -o -");
  }
  require_usage(settings.loudspeaker.empty(), "--loudspeaker and -o conflict");
  require_usage(settings.path != "-" || !output_is_terminal(), "standard output is a terminal; redirect it for -o -");
  const AudioFormat format = format_of(settings);
  require_usage(settings.bit_rate == 0 || !is_lossless(format), "--bitrate needs a lossy format, such as mp3 or m4a");
  require_usage(format != AudioFormat::m4b || !is_stream(settings.path), "m4b needs a file, not a pipe; try m4a");
}

bool is_live(const OutputSettings& settings) { return settings.path.empty() || is_stream(settings.path); }

void require_kept(const OutputSettings& settings, const fs::path& input, std::string_view what) {
  if (is_stream(settings.path)) return;  // It holds nothing to lose.
  std::error_code absent;
  require_usage(!fs::equivalent(path_or_standard_input(input), settings.path, absent),
                "the output would replace the {}", what);
}

std::unique_ptr<AudioOutput> open_output(const OutputSettings& settings, int rate) {
  const AudioEncoderOptions options{.format = format_of(settings),
                                    .rate = rate,
                                    .output_rate = settings.rate,
                                    .streamed = is_stream(settings.path),
                                    .bit_rate = settings.bit_rate};
  if (settings.path == "-") return std::make_unique<StandardOutput>(options);
  if (!settings.path.empty()) return std::make_unique<FileOutput>(settings.path, options);
  try {
    return std::make_unique<PlayedOutput>(settings.loudspeaker, rate);
  } catch (const Error& error) {
    fail("{}; write a file with -o", error.what());
  }
}

}  // namespace myna::cli
