#include "media/track_reader.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/error.h"
#include "media/full_scale.h"
#include "media/mono_mixer.h"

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

std::int64_t to_samples(double seconds, int rate, std::string_view what) {
  require(seconds >= 0, "expected {} of 0 seconds or more, found {}", what, seconds);
  return std::llround(std::min(seconds, kForeverSeconds) * rate);
}

}  // namespace

// Turns frames of one format into the reader's channels and rate.
class TrackReader::Converter {
 public:
  Converter(const AVFrame& first, const AudioReaderOptions& options)
      : input_(format_of(first)),
        channels_(options.separate_channels ? input_.channels : 1),
        to_floats_(input_, input_.rate),
        to_rate_({.rate = input_.rate, .channels = channels_}, options.rate),
        full_scale_(input_.rate),
        mixer_(first.ch_layout, input_.rate) {}

  const SampleFormat& input() const { return input_; }

  const Planes& convert(const AVFrame& frame) {
    Planes& planes = to_floats_.convert(frame.extended_data, frame.nb_samples);
    full_scale_.apply(planes);  // Before any filter, which would spread one NaN over its neighbours.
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
  FullScale full_scale_;
  MonoMixer mixer_;
};

TrackReader::TrackReader(std::unique_ptr<Demuxer> demuxer, const AudioReaderOptions& options)
    : options_(options),
      begin_(to_samples(options.offset, options.rate, "an offset")),
      end_(begin_ + to_samples(options.duration.value_or(kForeverSeconds), options.rate, "a duration")),
      demuxer_(std::move(demuxer)),
      decoder_(*demuxer_, options.offset),
      frame_(decoder_.next()) {
  const bool is_damaged = decoder_.damage().places > 0;
  if (frame_.samples != nullptr) {
    converter_ = std::make_unique<Converter>(*frame_.samples, options);
  } else if (is_damaged || !demuxer_->early_end().empty()) {
    fail("none of its audio can be decoded: it is {}", is_damaged ? "damaged" : demuxer_->early_end());
  }
  pending_.resize(options.separate_channels && converter_ ? converter_->input().channels : 1);
}

TrackReader::~TrackReader() = default;

std::optional<double> TrackReader::expected_duration() const {
  const std::optional<double> whole = demuxer_->duration();
  if (!whole) return std::nullopt;
  return std::clamp(*whole - options_.offset, 0.0, options_.duration.value_or(kForeverSeconds));
}

std::vector<std::string> TrackReader::take_warnings() { return std::exchange(warnings_, {}); }

void TrackReader::fill() {
  while (!has_ended() && !has_enough()) step();
  report_damage();
}

bool TrackReader::has_enough() const {
  const std::int64_t frames = std::ssize(pending_.front());
  const std::int64_t rate = options_.rate;
  if (!options_.live) return frames >= kChunkSeconds * rate;
  return frames >= kLongestLiveChunkSeconds * rate || (frames > 0 && !demuxer_->next_has_arrived());
}

// Takes in one frame, or up to a second of the silence before it.
void TrackReader::step() {
  if (frame_.samples == nullptr) frame_ = decoder_.next();
  if (frame_.samples == nullptr || demuxer_->stopped()) {
    finish();
  } else if (format_of(*frame_.samples) != converter_->input()) {
    keep(converter_->flush());
    converter_ = std::make_unique<Converter>(*frame_.samples, options_);
  } else if (frame_.silence_before > 0) {
    take_silence();
  } else {
    keep(converter_->convert(*std::exchange(frame_.samples, nullptr)));
  }
}

void TrackReader::take_silence() {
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
void TrackReader::keep(const Planes& planes) {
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

void TrackReader::finish() {
  keep(converter_->flush());
  converter_.reset();
  if (!demuxer_->early_end().empty()) {
    warnings_.push_back(
        fmt::format("{} after {:.1f} s; using the audio up to there", demuxer_->early_end(), decoder_.position()));
  }
}

// The first place is reported at once, and the others together at the end.
void TrackReader::report_damage() {
  const Damage& damage = decoder_.damage();
  // The last packet of an input that was cut off or stopped is incomplete, which is no news.
  const bool ends_abruptly = demuxer_->stopped() || !demuxer_->early_end().empty();
  const int places = damage.places - (ends_abruptly && damage.last + 1 > decoder_.position() ? 1 : 0);
  if (places > 0 && reported_places_ == 0) {
    reported_places_ = 1;
    warnings_.push_back(damage.first_gap > 0
                            ? fmt::format("{:.1f} s of audio are missing at {:.1f} s; it may be damaged there",
                                          damage.first_gap, damage.first)
                            : fmt::format("damaged at {:.1f} s; what cannot be decoded is left out", damage.first));
  }
  if (places > reported_places_ && has_ended()) {
    reported_places_ = places;
    warnings_.push_back(fmt::format("damaged in {} places in all, the last at {:.1f} s", places, damage.last));
  }
}

}  // namespace myna
