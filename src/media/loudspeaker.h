#pragma once

#include <memory>
#include <span>
#include <string>

namespace myna {

struct LoudspeakerOptions {
  std::string device;  // An index, a name, or a part of one name. Empty for the default.
  int rate = 24000;
};

// Plays mono samples in order, and silence when it has none. For one thread at a time.
class Loudspeaker {
 public:
  explicit Loudspeaker(const LoudspeakerOptions& options = {});
  ~Loudspeaker();

  const std::string& device_name() const;

  // Queues the samples. Waits only while minutes of them are queued. Throws if the device goes away.
  void play(std::span<const float> samples);

  // Drops what is queued. The sound stops within the device's latency, some tens of milliseconds.
  void clear();

  // Waits until all that was queued has been heard.
  void drain();

  double queued_seconds() const;

  // Of the samples given to `play`, how much has gone to the device. Silence and what was cleared do not count.
  double played_seconds() const;

 private:
  class Playback;
  std::unique_ptr<Playback> playback_;
};

}  // namespace myna
