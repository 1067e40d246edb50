#include "media/microphone.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <portaudio.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <thread>

#include "core/ascii.h"
#include "core/error.h"
#include "media/mono_mixer.h"
#include "media/resampler.h"

namespace myna {
namespace {

constexpr int kQueueSeconds = 120;
constexpr std::chrono::milliseconds kPollInterval{10};
constexpr std::chrono::seconds kLongestWait{5};

// ALSA and JACK write a line to standard error for each device or server that they try in vain.
class MutedStandardError {
 public:
  MutedStandardError() : saved_(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0)) {
    const int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    if (saved_ >= 0) dup2(nowhere, STDERR_FILENO);
    close(nowhere);
  }
  MutedStandardError(const MutedStandardError&) = delete;
  MutedStandardError& operator=(const MutedStandardError&) = delete;
  ~MutedStandardError() {
    dup2(saved_, STDERR_FILENO);
    close(saved_);
  }

 private:
  int saved_;
};

struct PortAudio {
  PortAudio() {
    const MutedStandardError muted;
    const PaError status = Pa_Initialize();
    require(status == paNoError, "cannot reach the sound system: {}", Pa_GetErrorText(status));
  }
  PortAudio(const PortAudio&) = delete;
  PortAudio& operator=(const PortAudio&) = delete;
  ~PortAudio() { Pa_Terminate(); }
};

struct StreamCloser {
  void operator()(PaStream* stream) const { Pa_CloseStream(stream); }
};

// Carries samples from the sound system's thread, which must never wait, to the reader's.
class SampleQueue {
 public:
  explicit SampleQueue(std::size_t capacity) : ring_(new std::int16_t[capacity]), capacity_(capacity) {}

  bool push(std::span<const std::int16_t> samples) {
    std::size_t end = end_;
    if (end - begin_ + samples.size() > capacity_) return false;
    for (const std::int16_t sample : samples) ring_[end++ % capacity_] = sample;
    end_ = end;
    return true;
  }

  std::vector<std::int16_t> take_all() {
    std::size_t begin = begin_;
    std::vector<std::int16_t> samples(end_ - begin);
    for (std::int16_t& sample : samples) sample = ring_[begin++ % capacity_];
    begin_ = begin;
    return samples;
  }

 private:
  std::unique_ptr<std::int16_t[]> ring_;
  std::size_t capacity_;
  std::atomic<std::size_t> begin_ = 0, end_ = 0;
};

// Two channels where there are two, since an interface's microphone may be on either.
SampleFormat recording_format(const InputDevice& device) {
  return {.type = AV_SAMPLE_FMT_S16, .rate = device.default_rate, .channels = std::min(device.channels, 2)};
}

}  // namespace

std::vector<InputDevice> input_devices() {
  const PortAudio session;
  std::vector<InputDevice> devices;
  for (int index = 0; index < Pa_GetDeviceCount(); ++index) {
    const PaDeviceInfo& info = *Pa_GetDeviceInfo(index);
    if (info.maxInputChannels <= 0) continue;
    devices.push_back({.index = index,
                       .name = info.name,
                       .channels = info.maxInputChannels,
                       .default_rate = static_cast<int>(info.defaultSampleRate),
                       .is_default = index == Pa_GetDefaultInputDevice()});
  }
  return devices;
}

InputDevice choose_input_device(std::span<const InputDevice> devices, const std::string& wanted) {
  require(!devices.empty(), "found no microphone");
  if (wanted.empty()) {
    const auto found = std::ranges::find_if(devices, &InputDevice::is_default);
    return found == devices.end() ? devices.front() : *found;
  }
  const bool is_index = wanted.find_first_not_of("0123456789") == std::string::npos;
  std::vector<InputDevice> matches;
  std::vector<std::string> labels;
  for (const InputDevice& device : devices) {
    if (wanted == device.name || wanted == std::to_string(device.index)) return device;
    if (!is_index && lower_case(device.name).find(lower_case(wanted)) != std::string::npos) matches.push_back(device);
    labels.push_back(fmt::format("{} \"{}\"", device.index, device.name));
  }
  require(matches.size() == 1, "{} microphone matches \"{}\" among {}", matches.empty() ? "no" : "more than one",
          wanted, fmt::join(labels, ", "));
  return matches.front();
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
    const PaStreamParameters input{.device = device_.index,
                                   .channelCount = format_.channels,
                                   .sampleFormat = paInt16,
                                   .suggestedLatency = Pa_GetDeviceInfo(device_.index)->defaultHighInputLatency};
    const MutedStandardError muted;
    PaStream* stream = nullptr;
    check(Pa_OpenStream(&stream, &input, nullptr, format_.rate, paFramesPerBufferUnspecified, paNoFlag, receive, this));
    stream_.reset(stream);
    check(Pa_StartStream(stream));
  }

  const std::string& device_name() const { return device_.name; }
  void stop() { stopped_ = true; }

  std::span<const float> read() {
    for (auto waited = 0 * kPollInterval; !ended_; waited += kPollInterval) {
      ended_ = stopped_;  // What arrived before the stop is still given.
      if (const std::span<const float> samples = take_queued(); !samples.empty() || ended_) return samples;
      require(Pa_IsStreamActive(stream_.get()) == 1 && waited < kLongestWait, "the microphone \"{}\" has gone away",
              device_.name);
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
    const std::vector<std::int16_t> recorded = queue_.take_all();
    if (recorded.empty()) return {};
    const auto* bytes = reinterpret_cast<const std::uint8_t*>(recorded.data());
    const int frames = static_cast<int>(recorded.size()) / format_.channels;
    return to_rate_.convert(mixer_.mix(to_floats_.convert(&bytes, frames))).front();
  }

  void check(PaError status) const {
    require(status == paNoError, "cannot record from \"{}\": {}", device_.name, Pa_GetErrorText(status));
  }

  PortAudio session_;
  InputDevice device_;
  SampleFormat format_;
  Resampler to_floats_;
  MonoMixer mixer_;
  Resampler to_rate_;
  SampleQueue queue_;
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
