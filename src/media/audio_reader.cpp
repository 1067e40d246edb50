#include "media/audio_reader.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <utility>

#include "core/error.h"
#include "media/bleed_gate.h"
#include "media/track_reader.h"

namespace myna {
namespace {

namespace fs = std::filesystem;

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

bool has_sound(const Planes& planes) {
  constexpr float kFaintest = 0.001F;  // 60 dB below full scale. Dither and an unplugged input stay under it.
  return std::ranges::any_of(planes, [](const std::vector<float>& plane) {
    return std::ranges::any_of(plane, [](float sample) { return std::abs(sample) > kFaintest; });
  });
}

std::unique_ptr<TrackReader> open_track(const fs::path& path, int track, const AudioReaderOptions& options) {
  auto demuxer = std::make_unique<Demuxer>(path, options);
  demuxer->choose(track);
  return std::make_unique<TrackReader>(std::move(demuxer), options);
}

// Decodes a track up to its first sound. A track that cannot be decoded has none.
bool track_has_sound(const fs::path& path, int track, int rate) {
  try {
    const auto reader = open_track(path, track, {.rate = rate});
    for (; !reader->has_ended(); reader->pending().front().clear()) {
      reader->fill();
      if (has_sound(reader->pending())) return true;
    }
    return false;
  } catch (const Error&) {
    return false;
  }
}

// Of several tracks in the wanted language, the main one comes first.
int find_track(const std::vector<AudioTrack>& tracks, int main_track, const std::string& wanted) {
  int number = 0;
  if (std::from_chars(wanted.data(), wanted.data() + wanted.size(), number).ptr != wanted.data() + wanted.size()) {
    const auto speaks = [&](const AudioTrack& track) { return is_same_language(track.language, wanted); };
    const auto first = std::ranges::find_if(tracks, speaks);
    number = first == tracks.end() ? 0 : first->number;
    if (speaks(tracks.at(main_track - 1))) number = main_track;
  }
  require(number >= 1 && number <= std::ssize(tracks), "has no audio track \"{}\", only {}", display_name(wanted),
          describe_tracks(tracks));
  return number;
}

}  // namespace

// Chooses the tracks, and puts their channels together.
class AudioReader::Pipeline {
 public:
  Pipeline(const fs::path& path, const AudioReaderOptions& options) : name_(display_name(path)), options_(options) {
    auto demuxer = std::make_unique<Demuxer>(path, options);
    const std::vector<AudioTrack> tracks = demuxer->tracks();
    if (tracks.size() > 1 && options.track == kAllTracks) {
      const std::optional<fs::path> file = demuxer->path();
      if (!file) fail("all of its {} audio tracks can be read only from a file, not from a pipe", tracks.size());
      open_all(*file, tracks);
    } else if (tracks.size() > 1 && options.track.empty()) {
      open_first_with_sound(std::move(demuxer), tracks);
    } else {
      if (!options.track.empty() && options.track != kAllTracks)
        demuxer->choose(find_track(tracks, demuxer->track(), options.track));
      readers_.push_back(std::make_unique<TrackReader>(std::move(demuxer), options_of_a_track()));
    }
    planes_.resize(readers_.size() * readers_.front()->pending().size());
    if (options.suppress_bleed && channels() > 1) gate_.emplace(channels(), options.rate);
  }

  const std::string& name() const { return name_; }
  int channels() const { return options_.separate_channels ? static_cast<int>(planes_.size()) : 1; }
  std::vector<std::string> take_warnings() { return std::exchange(warnings_, {}); }

  void stop() {
    for (const auto& reader : readers_) reader->demuxer().stop();
  }

  std::optional<double> expected_duration() const {
    std::optional<double> longest;
    for (const auto& reader : readers_) longest = std::max(longest, reader->expected_duration());
    return longest;
  }

  AudioChunk read() {
    const Planes& planes = next_planes();
    const std::size_t frames = planes.front().size();
    chunk_.clear();
    if (options_.separate_channels || planes.size() == 1) {
      for (const std::vector<float>& plane : planes) chunk_.insert(chunk_.end(), plane.begin(), plane.end());
    } else {
      chunk_.resize(frames);
      for (const std::vector<float>& plane : planes) {
        for (std::size_t i = 0; i < frames; ++i) chunk_[i] += plane[i] / static_cast<float>(planes.size());
      }
    }
    if (frames == 0) check_end();
    has_given_audio_ |= frames > 0;
    if (!tracks_if_silent_.empty() && has_sound(planes)) tracks_if_silent_.clear();
    return {.samples = chunk_, .frames = frames};
  }

 private:
  AudioReaderOptions options_of_a_track() const {
    AudioReaderOptions options = options_;
    options.separate_channels &= options.track != kAllTracks;  // The tracks are then the channels.
    return options;
  }

  void open_all(const fs::path& path, const std::vector<AudioTrack>& tracks) {
    constexpr std::size_t kMostTracks = 64;
    require(tracks.size() <= kMostTracks, "has {} audio tracks, expected at most {}", tracks.size(), kMostTracks);
    for (const AudioTrack& track : tracks) readers_.push_back(open_track(path, track.number, options_of_a_track()));
  }

  // A pipe cannot be tried first and read afterwards, so there the silence is only reported.
  void open_first_with_sound(std::unique_ptr<Demuxer> demuxer, std::vector<AudioTrack> tracks) {
    const int main_track = demuxer->track();
    const std::optional<fs::path> file = demuxer->path();
    std::string reason;
    if (file && !track_has_sound(*file, main_track, options_.rate)) {
      const auto sounding = std::ranges::find_if(tracks, [&](const AudioTrack& track) {
        return track.number != main_track && track_has_sound(*file, track.number, options_.rate);
      });
      if (sounding != tracks.end()) {
        demuxer->choose(sounding->number);
        reason = fmt::format(", because track {} is silent or unreadable", main_track);
      }
    }
    const int number =
        readers_.emplace_back(std::make_unique<TrackReader>(std::move(demuxer), options_))->demuxer().track();
    // A broadcast may have moved on to a stream that was not listed.
    const std::string own = number <= std::ssize(tracks) ? tracks[number - 1].description() : std::to_string(number);
    std::erase_if(tracks, [&](const AudioTrack& track) { return track.number == number; });
    warn(fmt::format("reading audio track {}{}; the other tracks are {}", own, reason, describe_tracks(tracks)));
    if (!file) tracks_if_silent_ = std::move(tracks);
  }

  const Planes& next_planes() {
    while (true) {
      gather();
      if (!gate_) return planes_;
      if (planes_.front().empty()) return gate_->flush();
      if (const Planes& gated = gate_->process(planes_); !gated.front().empty()) return gated;
    }
  }

  // Takes equally many samples from each track. A track that has ended goes on as silence.
  void gather() {
    std::optional<std::size_t> shortest_running;
    std::size_t longest = 0;
    for (const auto& reader : readers_) {
      reader->fill();
      for (const std::string& warning : reader->take_warnings()) {
        warn(readers_.size() == 1 ? warning : fmt::format("track {}: {}", reader->demuxer().track(), warning));
      }
      const std::size_t frames = reader->pending().front().size();
      if (!reader->has_ended()) shortest_running = std::min(frames, shortest_running.value_or(frames));
      longest = std::max(longest, frames);
    }
    const std::size_t frames = shortest_running.value_or(longest);
    auto target = planes_.begin();
    for (const auto& reader : readers_) {
      for (std::vector<float>& pending : reader->pending()) {
        const auto end = pending.begin() + std::min(frames, pending.size());
        target->assign(pending.begin(), end);
        (target++)->resize(frames);
        pending.erase(pending.begin(), end);
      }
    }
  }

  // A file's stated duration may be wrong, so only its real end shows that an offset lies beyond it.
  void check_end() {
    if (readers_.front()->demuxer().stopped() || options_.duration == 0) return;
    double length = 0;
    for (const auto& reader : readers_) length = std::max(length, reader->seconds_decoded());
    require(has_given_audio_ || options_.offset == 0 || options_.offset < length,
            "the offset of {:g} s is past its end, at {:.2f} s", options_.offset, length);
    if (tracks_if_silent_.empty()) return;
    warn(fmt::format("that audio track is silent; choose one of {}",
                     describe_tracks(std::exchange(tracks_if_silent_, {}))));
  }

  void warn(std::string_view text) { warnings_.push_back(fmt::format("{}: {}", name_, text)); }

  std::string name_;
  AudioReaderOptions options_;
  std::vector<std::unique_ptr<TrackReader>> readers_;
  std::optional<BleedGate> gate_;
  Planes planes_;
  std::vector<float> chunk_;
  bool has_given_audio_ = false;
  std::vector<AudioTrack> tracks_if_silent_;  // The others of a pipe, for as long as its own track has had no sound.
  std::vector<std::string> warnings_;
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

std::vector<AudioTrack> list_audio_tracks(const fs::path& path) {
  return naming_errors(display_name(path), [&] { return Demuxer(path, {}).tracks(); });
}

std::vector<float> read_all(AudioReader& reader) {
  std::vector<float> samples;
  for (AudioChunk chunk = reader.read(); !chunk.empty(); chunk = reader.read()) {
    samples.insert(samples.end(), chunk.channel(0).begin(), chunk.channel(0).end());
  }
  return samples;
}

}  // namespace myna
