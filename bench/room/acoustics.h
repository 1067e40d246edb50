#pragma once

#include <random>
#include <span>
#include <vector>

// The simulated room. All sound is mono, at kSpeechRate.
namespace myna::room {

using Sound = std::vector<float>;
using Random = std::mt19937;

double uniform(Random& random, double low, double high);

double level_of(std::span<const float> sound);  // In decibels below full scale, without its silences.
Sound at_level(Sound sound, double level);
Sound amplified(Sound sound, double decibels);
void mix_in(Sound& mixture, std::span<const float> sound, int start);  // What lies past the mixture's end is left out.

// A box of 25 to 130 cubic metres with a microphone in it, whose sound dies away in 0.2 to 0.6 s.
class Room {
 public:
  explicit Room(Random& random);

  // What the microphone gets from the user, who is 0.3 to 1 m away.
  Sound voice(std::span<const float> speech) const;

  // The same from a small loudspeaker, 0.1 to 1 m away, which clips and has no bass. The delay is in seconds.
  Sound echo(std::span<const float> reply, double delay) const;

 private:
  Sound user_path_, loudspeaker_path_;  // Impulse responses.
  float clipping_;
};

}  // namespace myna::room
