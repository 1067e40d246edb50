#pragma once

#include <array>
#include <span>

#include "media/fourier.h"

namespace myna::voice {

// A linear filter leaves some echo: all of it at first, and always what a loudspeaker distorts. That rest is quiet, but
// a VAD finds speech at any level. So this learns how much to expect in each band, given what was played, and mutes the
// frames that hold no more. The user's frames pass unchanged, since recognisers do worse on filtered speech.
class ResidualGate {
 public:
  static constexpr int kFrame = 512;

  // Starts on a new reply with its first frames, in which it mutes the echo too. `coupling` is the most power of
  // residual that there may be for each unit played.
  void restart(float coupling, std::span<float> residual, std::span<const float> played);

  // Mutes the frame if it is only the echo of `played`, the frame that is aligned with it, and of those before.
  void operator()(std::span<float> residual, std::span<const float> played);

 private:
  static constexpr int kBands = 11;
  using Powers = std::array<float, kBands>;

  // The sources of a band's residual are the direct sound, the reverberation, two kinds of distortion and the room's
  // noise.
  static constexpr int kSources = 5;
  using Sources = std::array<float, kSources>;

  Powers band_powers(std::span<const float> frame);
  void follow(std::span<const float> played);
  float expected(int band) const;
  bool judge(const Powers& heard);  // Whether the frame holds more than is expected.
  bool expects_echo() const;
  void mute_unless(bool passes, std::span<float> frame);
  void learn(const Powers& heard, float rate);

  FourierTransform transform_{kFrame};
  std::array<Sources, kBands> levels_{}, weights_{};
  int open_for_ = 0;  // Frames that will still pass.
  float gain_ = 1;
};

}  // namespace myna::voice
