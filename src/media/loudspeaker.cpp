#include "media/loudspeaker.h"

#include <thread>

#include "media/mono_resampler.h"
#include "media/port_audio.h"

namespace myna {
namespace {

// Seconds. Short enough for barge-in, and long enough not to run dry while a model has every core.
constexpr double kLatency = 0.05;

}  // namespace

class Loudspeaker::Playback {
 public:
  explicit Playback(const LoudspeakerOptions& options)
      : device_(choose_device(Direction::output, sound_devices(Direction::output), options.device)),
        to_device_(options.rate, device_.default_rate),
        queue_(std::size_t{kQueueSeconds} * device_.default_rate) {
    const PaStreamParameters output{
        .device = device_.index, .channelCount = 1, .sampleFormat = paFloat32, .suggestedLatency = kLatency};
    const MutedStandardError muted;
    PaStream* stream = nullptr;
    check(port_audio().Pa_OpenStream(&stream, nullptr, &output, device_.default_rate, paFramesPerBufferUnspecified,
                                     paNoFlag, supply, this));
    stream_.reset(stream);
    check(port_audio().Pa_StartStream(stream));
  }

  const std::string& device_name() const { return device_.name; }
  double queued_seconds() const { return static_cast<double>(queue_.size()) / device_.default_rate; }
  double played_seconds() const { return static_cast<double>(played_) / device_.default_rate; }

  void play(std::span<const float> samples) { enqueue(to_device_.convert(samples)); }

  void clear() {
    to_device_.flush();
    queue_.clear();
  }

  void drain() {
    enqueue(to_device_.flush());
    wait_until([&] { return queue_.size() == 0; });
    const auto latency =
        static_cast<std::size_t>(port_audio().Pa_GetStreamInfo(stream_.get())->outputLatency * device_.default_rate);
    wait_until([&, heard = supplied_ + latency] { return supplied_ > heard; });
  }

 private:
  static int supply(const void* /*input*/, void* output, unsigned long frames, const PaStreamCallbackTimeInfo* /*time*/,
                    PaStreamCallbackFlags /*flags*/, void* self) {
    auto& playback = *static_cast<Playback*>(self);
    const std::span samples(static_cast<float*>(output), frames);
    const std::size_t count = playback.queue_.take(samples);
    std::ranges::fill(samples.subspan(count), 0.0F);
    playback.played_ += count;
    playback.supplied_ += frames;
    return paContinue;
  }

  void enqueue(std::span<const float> samples) {
    while (!samples.empty()) {
      const auto second = samples.first(std::min<std::size_t>(samples.size(), device_.default_rate));
      wait_until([&] { return queue_.push(second); });
      samples = samples.subspan(second.size());
    }
  }

  template <class Condition>
  void wait_until(const Condition& holds) const {
    for (auto stalled = 0 * kPollInterval;;) {
      require(port_audio().Pa_IsStreamActive(stream_.get()) == 1 && stalled < kLongestWait,
              "the loudspeaker \"{}\" has gone away", device_.name);
      if (holds()) return;
      const std::size_t before = supplied_;
      std::this_thread::sleep_for(kPollInterval);
      stalled = supplied_ == before ? stalled + kPollInterval : 0 * kPollInterval;
    }
  }

  void check(PaError status) const {
    require(status == paNoError, "cannot play on \"{}\": {}", device_.name, port_audio().Pa_GetErrorText(status));
  }

  PortAudio session_;
  SoundDevice device_;
  MonoResampler to_device_;
  SampleQueue<float> queue_;
  std::atomic<std::size_t> played_ = 0;
  std::atomic<std::size_t> supplied_ = 0;           // Silence included.
  std::unique_ptr<PaStream, StreamCloser> stream_;  // Last, so that it closes before what it reads from.
};

Loudspeaker::Loudspeaker(const LoudspeakerOptions& options) : playback_(std::make_unique<Playback>(options)) {}
Loudspeaker::~Loudspeaker() = default;

const std::string& Loudspeaker::device_name() const { return playback_->device_name(); }
void Loudspeaker::play(std::span<const float> samples) { playback_->play(samples); }
void Loudspeaker::clear() { playback_->clear(); }
void Loudspeaker::drain() { playback_->drain(); }
double Loudspeaker::queued_seconds() const { return playback_->queued_seconds(); }
double Loudspeaker::played_seconds() const { return playback_->played_seconds(); }

}  // namespace myna
