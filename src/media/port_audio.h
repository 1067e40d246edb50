#pragma once

#include <fcntl.h>
#include <portaudio.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/error.h"
#include "core/shared_library.h"
#include "media/sound_device.h"

// What the microphone and the loudspeaker share.
namespace myna {

inline constexpr int kQueueSeconds = 120;
inline constexpr std::chrono::milliseconds kPollInterval{10};
inline constexpr std::chrono::seconds kLongestWait{5};

// The part of PortAudio that Myna calls. It is loaded on first use, so that a server needs no sound system, and so that
// a wheel uses the system's own copy, which knows where that system keeps ALSA's plug-ins.
struct PortAudioLibrary {
  static SharedLibrary open();

  SharedLibrary library = open();
  MYNA_IMPORT(library, Pa_CloseStream);
  MYNA_IMPORT(library, Pa_GetDefaultInputDevice);
  MYNA_IMPORT(library, Pa_GetDefaultOutputDevice);
  MYNA_IMPORT(library, Pa_GetDeviceCount);
  MYNA_IMPORT(library, Pa_GetDeviceInfo);
  MYNA_IMPORT(library, Pa_GetErrorText);
  MYNA_IMPORT(library, Pa_GetStreamInfo);
  MYNA_IMPORT(library, Pa_Initialize);
  MYNA_IMPORT(library, Pa_IsStreamActive);
  MYNA_IMPORT(library, Pa_OpenStream);
  MYNA_IMPORT(library, Pa_StartStream);
  MYNA_IMPORT(library, Pa_Terminate);
};

const PortAudioLibrary& port_audio();

enum class Direction : std::uint8_t { input, output };

std::vector<SoundDevice> sound_devices(Direction direction);
SoundDevice choose_device(Direction direction, std::span<const SoundDevice> devices, const std::string& wanted);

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
    const PaError status = port_audio().Pa_Initialize();
    require(status == paNoError, "cannot reach the sound system: {}", port_audio().Pa_GetErrorText(status));
  }
  PortAudio(const PortAudio&) = delete;
  PortAudio& operator=(const PortAudio&) = delete;
  ~PortAudio() { library->Pa_Terminate(); }

  const PortAudioLibrary* library = &port_audio();
};

struct StreamCloser {
  void operator()(PaStream* stream) const { port_audio().Pa_CloseStream(stream); }
};

// Carries samples between the sound system's thread, which must never wait, and one other.
template <class Sample>
class SampleQueue {
 public:
  explicit SampleQueue(std::size_t capacity) : ring_(new Sample[capacity]), capacity_(capacity) {}

  std::size_t size() const {
    const std::size_t begin = std::max(begin_.load(), cleared_.load());
    return end_ - begin;
  }

  // For the writer. Takes all of the samples or none.
  bool push(std::span<const Sample> samples) {
    std::size_t end = end_;
    if (end - begin_ + samples.size() > capacity_) return false;
    for (const Sample sample : samples) ring_[end++ % capacity_] = sample;
    end_ = end;
    return true;
  }

  // For the writer too: the reader will skip what is queued.
  void clear() { cleared_ = end_.load(); }

  // For the reader. Returns how many samples it gave.
  std::size_t take(std::span<Sample> samples) {
    std::size_t begin = std::max(begin_.load(), cleared_.load());
    const std::size_t count = std::min(samples.size(), end_ - begin);
    for (Sample& sample : samples.first(count)) sample = ring_[begin++ % capacity_];
    begin_ = begin;
    return count;
  }

 private:
  std::unique_ptr<Sample[]> ring_;
  std::size_t capacity_;
  std::atomic<std::size_t> begin_ = 0, cleared_ = 0, end_ = 0;  // Counted from the start of the stream.
};

}  // namespace myna
