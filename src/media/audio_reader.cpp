#include "media/audio_reader.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>

#include "core/error.h"
#include "media/decoder.h"
#include "media/demuxer.h"
#include "media/mono_mixer.h"
#include "media/resampler.h"
#include "media/samples.h"

namespace myna {
namespace {

constexpr int kChunkSeconds = 1;
constexpr int kLongestLiveChunkSeconds = 30;
constexpr double kForeverSeconds = 1e9;

SampleFormat format_of(const AVFrame& frame) {
  return {.type = static_cast<AVSampleFormat>(frame.format),
          .rate = frame.sample_rate,
          .channels = frame.ch_layout.nb_channels};
}

// Turns frames of one format into the reader's channels and rate.
class Converter {
 public:
  Converter(const AVFrame& first, const AudioReaderOptions& options)
      : input_(format_of(first)),
        channels_(options.separate_channels ? input_.channels : 1),
        to_floats_(input_, input_.rate),
        to_rate_({.rate = input_.rate, .channels = channels_}, options.rate),
        mixer_(first.ch_layout, input_.rate) {}

  const SampleFormat& input() const { return input_; }

  const Planes& convert(const AVFrame& frame) {
    Planes& planes = to_floats_.convert(frame.extended_data, frame.nb_samples);
    // Before any filter, which would spread one NaN over its neighbours.
    for (std::vector<float>& plane : planes) {
      for (float& sample : plane) sample = sound_or_silence(sample);
    }
    return to_rate_.convert(channels_ == 1 ? mixer_.mix(planes) : planes);
  }

  const Planes& convert_silence(std::int64_t frames) {
    return to_rate_.convert(Planes(channels_, std::vector<float>(frames)));
  }

  const Planes& flush() { return to_rate_.flush(); }

 private:
  SampleFormat input_;
  int channels_;
  Resampler to_floats_, to_rate_;
  MonoMixer mixer_;
};

std::int64_t to_samples(double seconds, int rate, std::string_view what) {
  require(seconds >= 0, "expected {} of 0 seconds or more, found {}", what, seconds);
  return std::llround(std::min(seconds, kForeverSeconds) * rate);
}

std::string display_name(const std::filesystem::path& path) {
  if (path == "-") return "standard input";
  std::string name = path.string();
  std::ranges::replace_if(name, [](unsigned char letter) { return letter < ' '; }, '?');
  return name;
}

// The parts of the pipeline do not know the file's name.
template <class Action>
auto naming_errors(const std::string& name, const Action& action) {
  try {
    return action();
  } catch (const Error& error) {
    fail("{}: {}", name, error.what());
  }
}

}  // namespace

class AudioReader::Pipeline {
 public:
  Pipeline(const std::filesystem::path& path, const AudioReaderOptions& options)
      : name_(display_name(path)),
        options_(options),
        begin_(to_samples(options.offset, options.rate, "an offset")),
        end_(begin_ + to_samples(options.duration.value_or(kForeverSeconds), options.rate, "a duration")),
        demuxer_(path, options),
        decoder_(demuxer_, options.offset),
        frame_(decoder_.next()) {
    if (frame_.samples != nullptr) {
      converter_.emplace(*frame_.samples, options);
    } else if (decoder_.first_damage() || !demuxer_.early_end().empty()) {
      fail("none of its audio can be decoded: it is {}", decoder_.first_damage() ? "damaged" : demuxer_.early_end());
    }
    pending_.resize(options.separate_channels && converter_ ? converter_->input().channels : 1);
  }

  const std::string& name() const { return name_; }
  int channels() const { return static_cast<int>(pending_.size()); }
  void stop() { demuxer_.stop(); }
  std::vector<std::string> take_warnings() { return std::exchange(warnings_, {}); }

  std::optional<double> expected_duration() const {
    const std::optional<double> whole = demuxer_.duration();
    if (!whole) return std::nullopt;
    return std::clamp(*whole - options_.offset, 0.0, options_.duration.value_or(kForeverSeconds));
  }

  AudioChunk read() {
    while (converter_ && position_ < end_ && !chunk_is_ready()) step();
    if (const std::optional<double> damage = decoder_.first_damage(); damage && !damage_reported_) {
      damage_reported_ = true;
      warn(fmt::format("damaged at {:.1f} s; what cannot be decoded is left out", *damage));
    }
    const std::size_t frames = pending_.front().size();
    chunk_.clear();
    for (std::vector<float>& plane : pending_) {
      chunk_.insert(chunk_.end(), plane.begin(), plane.end());
      plane.clear();
    }
    return {.samples = chunk_, .frames = frames};
  }

 private:
  bool chunk_is_ready() const {
    const std::int64_t frames = std::ssize(pending_.front());
    const std::int64_t rate = options_.rate;
    if (!options_.live) return frames >= kChunkSeconds * rate;
    return frames >= kLongestLiveChunkSeconds * rate || (frames > 0 && !demuxer_.next_has_arrived());
  }

  // Takes in one frame, or up to a second of the silence before it.
  void step() {
    if (frame_.samples == nullptr) frame_ = decoder_.next();
    if (frame_.samples == nullptr || demuxer_.stopped()) {
      finish();
    } else if (format_of(*frame_.samples) != converter_->input()) {
      keep(converter_->flush());
      converter_.emplace(*frame_.samples, options_);
    } else if (frame_.silence_before > 0) {
      take_silence();
    } else {
      keep(converter_->convert(*std::exchange(frame_.samples, nullptr)));
    }
  }

  void take_silence() {
    const int second = converter_->input().rate;
    const std::int64_t frames = std::min<std::int64_t>(frame_.silence_before, second);
    frame_.silence_before -= frames;
    // Leaving out a whole second keeps the resampler's phase.
    if (frames == second && position_ + 2 * std::int64_t{options_.rate} <= begin_) {
      position_ += options_.rate;
    } else {
      keep(converter_->convert_silence(frames));
    }
  }

  // Keeps the part that lies in the range. If the count of channels has changed, mono fills all of them, and otherwise
  // surplus ones are dropped and missing ones are silent.
  void keep(const Planes& planes) {
    const std::int64_t frames = std::ssize(planes.front());
    const std::int64_t first = std::clamp<std::int64_t>(begin_ - position_, 0, frames);
    const std::int64_t last = std::clamp<std::int64_t>(end_ - position_, 0, frames);
    position_ += frames;
    for (std::size_t channel = 0; channel < pending_.size(); ++channel) {
      std::vector<float>& target = pending_[channel];
      const std::size_t source = planes.size() == 1 ? 0 : channel;
      if (source < planes.size()) {
        target.insert(target.end(), planes[source].begin() + first, planes[source].begin() + last);
      } else {
        target.resize(target.size() + last - first);
      }
    }
  }

  void finish() {
    keep(converter_->flush());
    converter_.reset();
    if (!demuxer_.early_end().empty()) {
      warn(fmt::format("{} after {:.1f} s; using the audio up to there", demuxer_.early_end(), decoder_.position()));
    }
    // The last packet is incomplete in both cases, which is no news.
    damage_reported_ |= demuxer_.stopped() || !demuxer_.early_end().empty();
  }

  void warn(std::string_view text) { warnings_.push_back(fmt::format("{}: {}", name_, text)); }

  std::string name_;
  AudioReaderOptions options_;
  std::int64_t begin_, end_, position_ = 0;  // Output samples from the recording's start.
  Demuxer demuxer_;
  Decoder decoder_;
  DecodedFrame frame_;                  // Decoded, but not yet converted.
  std::optional<Converter> converter_;  // Empty once the audio has ended.
  Planes pending_;
  std::vector<float> chunk_;
  std::vector<std::string> warnings_;
  bool damage_reported_ = false;
};

AudioReader::AudioReader(const std::filesystem::path& path, const AudioReaderOptions& options)
    : pipeline_(naming_errors(display_name(path), [&] { return std::make_unique<Pipeline>(path, options); })) {}
AudioReader::AudioReader(AudioReader&&) noexcept = default;
AudioReader& AudioReader::operator=(AudioReader&&) noexcept = default;
AudioReader::~AudioReader() = default;

int AudioReader::channels() const { return pipeline_->channels(); }
std::optional<double> AudioReader::expected_duration() const { return pipeline_->expected_duration(); }
void AudioReader::stop() { pipeline_->stop(); }
std::vector<std::string> AudioReader::take_warnings() { return pipeline_->take_warnings(); }

AudioChunk AudioReader::read() {
  return naming_errors(pipeline_->name(), [&] { return pipeline_->read(); });
}

std::vector<float> read_all(AudioReader& reader) {
  std::vector<float> samples;
  for (AudioChunk chunk = reader.read(); !chunk.empty(); chunk = reader.read()) {
    samples.insert(samples.end(), chunk.channel(0).begin(), chunk.channel(0).end());
  }
  return samples;
}

}  // namespace myna
