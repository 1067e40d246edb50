#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <vector>

#include "media/resampler.h"

namespace myna {

// With a microphone for each speaker, each one also picks up a faint copy of the other voices, called bleed. This mutes
// a channel where it holds nothing but bleed, and leaves its samples unchanged everywhere else.
//
// Bleed is known by its level, which rises and falls with the source's and stays a fixed number of decibels below it.
// The gate learns that number for each pair of channels. Two voices that merely overlap are not related in this way, so
// a quiet speaker is kept.
class BleedGate {
 public:
  BleedGate(int channels, int rate);

  // Each returns the next output, which is valid until the next call. The output lags the input by a few seconds.
  Planes& process(const Planes& input);
  Planes& flush();

 private:
  // How one channel's level relates to another's, at the times when that other is the louder one.
  class Coupling {
   public:
    void see_ratio(float power_ratio);
    void see_rises(float source_rise, float own_rise);
    float most_bleed() const;  // As a ratio of powers. It is zero unless the channel follows the other.

   private:
    std::array<float, 80> counts_{};                                         // By decibels below the other channel.
    float rises_ = 0, source_squares_ = 0, own_squares_ = 0, products_ = 0;  // Fading sums over the rises.
  };

  struct Level {
    float power = 0;  // Of a frame, smoothed.
    float rise = 0;   // The logarithm of its ratio to that of the frame before.
    float held = 0;   // The same, but it falls no faster than a room's reverberation.
    float noise = 1;  // The least power of late.
  };

  struct Channel {
    std::deque<Level> levels;  // Of the frames that are not classified yet.
    Level level;               // Of the latest frame.
    float loudest = 0;
    std::vector<Coupling> couplings;            // From each channel into this one.
    std::deque<bool> has_own_sound, has_bleed;  // Of the frames from `first_classified_` on.
    float gain = 1;
  };

  void measure_frame();
  void learn_couplings();
  void classify(std::int64_t end);
  bool is_muted(const Channel& channel, std::int64_t frame) const;
  Planes& release(std::int64_t end);

  std::size_t frame_length_;
  std::vector<Channel> channels_;
  Planes waiting_, output_;

  // Counts of frames from the recording's start.
  std::int64_t measured_ = 0, classified_ = 0, first_classified_ = 0, released_ = 0;
};

}  // namespace myna
