#pragma once

#include <optional>
#include <span>
#include <vector>

#include "media/resampler.h"

namespace myna {

// Mixes channels to one, as a weighted mean with three exceptions:
// - A channel that has never sounded is left out, so that it does not lower the level.
// - A channel whose speech mirrors that of the channels before it is inverted, so that it does not cancel them.
// - In surround sound the centre holds the dialogue, so the other channels are turned down unless only they speak.
class MonoMixer {
 public:
  MonoMixer(const AVChannelLayout& layout, int rate);

  // Returns one plane, which is valid until the next call. It is `planes` itself if there is only one.
  const Planes& mix(Planes& planes);

 private:
  // Follows how much of a signal's power comes and goes, as that of speech does, and that of hum or hiss does not.
  struct Modulation {
    void see(double power_now, double seconds);
    bool is_like_speech() const;

    double power = 0;
    double floor = 0;          // The steady part of the power.
    double recent_excess = 0;  // The mean of the power above the floor, over about a syllable.
    double excess = 0;         // The same over about a second.
    double mean_power = 0;     // Over about a second.
  };

  struct Channel {
    float weight = 1;
    bool has_sounded = false;
    bool inverted = false;
    double energy = 0;  // It fades with time, so that it describes the last second or so.
    std::optional<float> last_probed;
    Modulation own, added, subtracted;  // The last two are of the earlier channels' mix with this one.
  };

  void listen(const Planes& planes);
  void probe(Channel& channel, const std::vector<float>& samples);
  void see(Modulation& modulation, float mix_gain, float channel_gain) const;
  float gain_beside_centre() const;

  int rate_;
  std::size_t stride_;          // Between the samples that are probed.
  std::size_t next_probe_ = 0;  // The first of them in the next frame.
  std::vector<Channel> channels_;
  std::optional<std::size_t> centre_;  // Only surround sound has one.
  float surround_gain_ = 1;
  std::vector<float> probed_, probed_mix_;
  Planes output_{1};
};

}  // namespace myna
