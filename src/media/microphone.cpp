#include "media/microphone.h"

#include <fmt/format.h>

#include <thread>

#include "media/mono_mixer.h"
#include "media/port_audio.h"
#include "media/resampler.h"

namespace myna {
namespace {

// Two channels where there are two, since an interface's microphone may be on either.
SampleFormat recording_format(const SoundDevice& device) {
  return {.type = AV_SAMPLE_FMT_S16, .rate = device.default_rate, .channels = std::min(device.channels, 2)};
}

}  // namespace

std::vector<SoundDevice> input_devices() { return sound_devices(Direction::input); }

SoundDevice choose_input_device(std::span<const SoundDevice> devices, const std::string& wanted) {
  return choose_device(Direction::input, devices, wanted);
}

class Microphone::Capture {
 public:
  explicit Capture(const MicrophoneOptions& options)
      : device_(choose_input_device(input_devices(), options.device)),
        format_(recording_format(device_)),
        to_floats_(format_, format_.rate),
        mixer_({.order = AV_CHANNEL_ORDER_UNSPEC, .nb_channels = format_.channels}, format_.rate),
        to_rate_({.rate = format_.rate}, options.rate),
        queue_(std::size_t{kQueueSeconds} * format_.rate * format_.channels) {
    const PaStreamParameters input{
        .device = device_.index,
        .channelCount = format_.channels,
        .sampleFormat = paInt16,
        .suggestedLatency = port_audio().Pa_GetDeviceInfo(device_.index)->defaultHighInputLatency};
    const MutedStandardError muted;
    PaStream* stream = nullptr;
    check(port_audio().Pa_OpenStream(&stream, &input, nullptr, format_.rate, paFramesPerBufferUnspecified, paNoFlag,
                                     receive, this));
    stream_.reset(stream);
    check(port_audio().Pa_StartStream(stream));
  }

  const std::string& device_name() const { return device_.name; }
  void stop() { stopped_ = true; }

  std::span<const float> read() {
    for (auto waited = 0 * kPollInterval; !ended_; waited += kPollInterval) {
      ended_ = stopped_;  // What arrived before the stop is still given.
      if (const std::span<const float> samples = take_queued(); !samples.empty() || ended_) return samples;
      require(port_audio().Pa_IsStreamActive(stream_.get()) == 1 && waited < kLongestWait,
              "the microphone \"{}\" has gone away", device_.name);
      std::this_thread::sleep_for(kPollInterval);
    }
    return {};
  }

  std::vector<std::string> take_warnings() {
    if (!overflowed_.exchange(false)) return {};
    return {fmt::format("{}: some audio was lost, because it was not read in time", device_.name)};
  }

 private:
  static int receive(const void* input, void* /*output*/, unsigned long frames,
                     const PaStreamCallbackTimeInfo* /*time*/, PaStreamCallbackFlags flags, void* self) {
    auto& capture = *static_cast<Capture*>(self);
    const bool queued =
        capture.queue_.push({static_cast<const std::int16_t*>(input), frames * capture.format_.channels});
    if (!queued || (flags & paInputOverflow) != 0) capture.overflowed_ = true;
    return paContinue;
  }

  std::span<const float> take_queued() {
    std::vector<std::int16_t> recorded(queue_.size());
    queue_.take(recorded);
    if (recorded.empty()) return {};
    const auto* bytes = reinterpret_cast<const std::uint8_t*>(recorded.data());
    const int frames = static_cast<int>(recorded.size()) / format_.channels;
    return to_rate_.convert(mixer_.mix(to_floats_.convert(&bytes, frames))).front();
  }

  void check(PaError status) const {
    require(status == paNoError, "cannot record from \"{}\": {}", device_.name, port_audio().Pa_GetErrorText(status));
  }

  PortAudio session_;
  SoundDevice device_;
  SampleFormat format_;
  Resampler to_floats_;
  MonoMixer mixer_;
  Resampler to_rate_;
  SampleQueue<std::int16_t> queue_;
  std::atomic<bool> stopped_ = false, overflowed_ = false;
  bool ended_ = false;
  std::unique_ptr<PaStream, StreamCloser> stream_;  // Last, so that it closes before what it writes to.
};

Microphone::Microphone(const MicrophoneOptions& options) : capture_(std::make_unique<Capture>(options)) {}
Microphone::~Microphone() = default;

const std::string& Microphone::device_name() const { return capture_->device_name(); }
std::span<const float> Microphone::read() { return capture_->read(); }
void Microphone::stop() { capture_->stop(); }
std::vector<std::string> Microphone::take_warnings() { return capture_->take_warnings(); }

}  // namespace myna
