#include "capi/audio.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "asr/options.h"
#include "capi/arguments.h"
#include "core/error.h"
#include "core/platform/memory_file.h"
#include "media/audio_reader.h"
#include "media/samples.h"

namespace myna::capi {
namespace {

std::int64_t rate_or_default(std::int64_t given_rate) { return given_rate == 0 ? kSpeechRate : given_rate; }

class FileInput final : public AudioInput {
 public:
  // Messages start with `name` in place of the path.
  FileInput(std::string path, std::string name, const AudioReaderOptions& options)
      : AudioInput(options.rate, options.offset),
        path_(std::move(path)),
        name_(std::move(name)),
        reader_(renaming([&] { return AudioReader(path_, options); })) {}

  std::vector<std::string> take_warnings() override {
    std::vector<std::string> warnings = reader_.take_warnings();
    for (std::string& warning : warnings) warning = renamed(warning);
    return warnings;
  }

 private:
  std::span<const float> next_chunk() override {
    return renaming([&] { return reader_.read().samples; });
  }

  double expected_duration() const override { return reader_.expected_duration().value_or(0); }

  std::string renamed(const std::string& message) const {
    return message.starts_with(path_) ? name_ + message.substr(path_.size()) : message;
  }

  template <class Action>
  std::invoke_result_t<Action> renaming(const Action& action) const {
    try {
      return action();
    } catch (const Error& error) {
      throw Failure(MYNA_ERROR_AUDIO, renamed(error.what()));
    }
  }

  std::string path_, name_;
  AudioReader reader_;
};

// The bytes are copied to a file in memory, which lasts as long as the reader has it open.
std::unique_ptr<AudioInput> open_bytes(std::string_view bytes, const AudioReaderOptions& options) {
  const MemoryFile file(bytes);
  return std::make_unique<FileInput>(file.path(), "the recording", options);
}

class SampleInput final : public AudioInput {
 public:
  SampleInput(std::span<const float> samples, std::int64_t given_rate, const AudioReaderOptions& options)
      : AudioInput(options.rate, options.offset),
        resampler_(make_resampler(given_rate, options.rate)),
        given_rate_(rate_or_default(given_rate)) {
    const auto count = [&](double seconds) {
      return std::llround(std::min(seconds * static_cast<double>(given_rate_), static_cast<double>(samples.size())));
    };
    samples = samples.subspan(count(options.offset));
    samples_ = copy_samples(samples.first(count(*options.duration)));
    left_ = samples_;
  }

 private:
  std::span<const float> next_chunk() override {
    while (!left_.empty()) {
      const std::span<const float> second = left_.first(std::min(left_.size(), given_rate_));
      left_ = left_.subspan(second.size());
      if (const auto converted = resampler_.convert(second); !converted.empty()) return converted;
    }
    return resampler_.flush();
  }

  double expected_duration() const override {
    return static_cast<double>(samples_.size()) / static_cast<double>(given_rate_);
  }

  MonoResampler resampler_;
  std::size_t given_rate_;
  std::vector<float> samples_;
  std::span<const float> left_;
};

}  // namespace

std::vector<float> AudioInput::read(double seconds) {
  std::vector<float> samples;
  while (!has_ended_ && static_cast<double>(samples.size()) < seconds * rate_) {
    const std::span<const float> chunk = next_chunk();
    samples.insert(samples.end(), chunk.begin(), chunk.end());
    has_ended_ = chunk.empty();
  }
  samples_read_ += samples.size();
  return samples;
}

double AudioInput::duration() const {
  return has_ended_ ? static_cast<double>(samples_read_) / rate_ : expected_duration();
}

std::unique_ptr<AudioInput> open_audio(const myna_audio* audio, int rate, double most_seconds) {
  const myna_audio given = read_struct(&required(audio, "a recording"), {}, "myna_audio");
  const int sources = (given.path != nullptr) + (given.bytes != nullptr) + (given.samples != nullptr);
  require_argument(sources == 1, "expected one of a recording's path, bytes and samples, found {}", sources);
  require_argument(given.offset >= 0 && std::isfinite(given.offset) && given.duration >= 0,
                   "expected an offset and a duration of 0 seconds or more, found {} and {}", given.offset,
                   given.duration);
  const AudioReaderOptions options{
      .rate = rate,
      .offset = given.offset,
      .duration = given.duration > 0 ? std::min(given.duration, most_seconds) : most_seconds};
  if (given.samples != nullptr) {
    return std::make_unique<SampleInput>(std::span(given.samples, given.sample_count), given.sample_rate, options);
  }
  if (given.bytes != nullptr) return open_bytes({static_cast<const char*>(given.bytes), given.byte_count}, options);
  const std::string path = given.path;
  require_argument(!path.empty(), "expected a recording's path, found an empty one");
  return std::make_unique<FileInput>(path == "-" ? "./-" : path, path, options);  // Standard input is the host's.
}

MonoResampler make_resampler(std::int64_t given_rate, int rate) {
  require_argument(std::in_range<int>(given_rate), "expected a sample rate, found {}", given_rate);
  return blaming(MYNA_ERROR_ARGUMENT,
                 [&] { return MonoResampler(static_cast<int>(rate_or_default(given_rate)), rate); });
}

std::vector<float> copy_samples(std::span<const float> samples) {
  std::vector<float> copy(samples.size());
  std::ranges::transform(samples, copy.begin(), sound_or_silence);
  return copy;
}

}  // namespace myna::capi
