#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "media/sound_device.h"

namespace myna {

std::vector<SoundDevice> input_devices();

// The one that `wanted` names, in the way of `MicrophoneOptions::device`.
SoundDevice choose_input_device(std::span<const SoundDevice> devices, const std::string& wanted);

struct MicrophoneOptions {
  std::string device;  // An index, a name, or a part of one name. Empty for the default.
  int rate = 16000;
};

// Records mono samples from its construction on. They queue up while the caller is busy, for up to two minutes.
class Microphone {
 public:
  explicit Microphone(const MicrophoneOptions& options = {});
  ~Microphone();

  const std::string& device_name() const;

  // Waits for some samples and gives all that have arrived, valid until the next call. Empty only after `stop`.
  // Throws if the device goes away.
  std::span<const float> read();

  // Safe from another thread or a signal handler.
  void stop();

  std::vector<std::string> take_warnings();

 private:
  class Capture;
  std::unique_ptr<Capture> capture_;
};

}  // namespace myna
