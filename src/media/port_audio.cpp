#include "media/port_audio.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/ascii.h"
#include "core/platform/libraries.h"

namespace myna {

SharedLibrary PortAudioLibrary::open() {
  try {
    return SharedLibrary(library_file_name("portaudio", 2));
  } catch (const Error& error) {
    fail("the microphone and the loudspeaker need PortAudio (the package libportaudio2 on Debian and Ubuntu): {}",
         error.what());
  }
}

const PortAudioLibrary& port_audio() {
  static const PortAudioLibrary library;
  return library;
}

std::vector<SoundDevice> sound_devices(Direction direction) {
  const PortAudio session;
  const bool is_input = direction == Direction::input;
  std::vector<SoundDevice> devices;
  for (int index = 0; index < port_audio().Pa_GetDeviceCount(); ++index) {
    const PaDeviceInfo& info = *port_audio().Pa_GetDeviceInfo(index);
    const int channels = is_input ? info.maxInputChannels : info.maxOutputChannels;
    if (channels <= 0) continue;
    devices.push_back({.index = index,
                       .name = info.name,
                       .channels = channels,
                       .default_rate = static_cast<int>(info.defaultSampleRate),
                       .is_default = index == (is_input ? port_audio().Pa_GetDefaultInputDevice()
                                                        : port_audio().Pa_GetDefaultOutputDevice())});
  }
  return devices;
}

SoundDevice choose_device(Direction direction, std::span<const SoundDevice> devices, const std::string& wanted) {
  const std::string_view noun = direction == Direction::input ? "microphone" : "loudspeaker";
  require(!devices.empty(), "found no {}", noun);
  if (wanted.empty()) {
    const auto found = std::ranges::find_if(devices, &SoundDevice::is_default);
    return found == devices.end() ? devices.front() : *found;
  }
  const bool is_index = wanted.find_first_not_of("0123456789") == std::string::npos;
  std::vector<SoundDevice> matches;
  std::vector<std::string> labels;
  for (const SoundDevice& device : devices) {
    if (wanted == device.name || wanted == std::to_string(device.index)) return device;
    if (!is_index && lower_case(device.name).find(lower_case(wanted)) != std::string::npos) matches.push_back(device);
    labels.push_back(fmt::format("{} \"{}\"", device.index, device.name));
  }
  require(matches.size() == 1, "{} {} matches \"{}\" among {}", matches.empty() ? "no" : "more than one", noun, wanted,
          fmt::join(labels, ", "));
  return matches.front();
}

}  // namespace myna
