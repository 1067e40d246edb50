#pragma once

#include <memory>
#include <span>
#include <vector>

#include "asr/speakers/options.h"
#include "asr/transcript.h"

namespace myna {

class Diarizer;

// Finds who speaks when in one recording. Its caller pushes samples and calls `step`.
//
// A file is settled once, at its end, so that its speakers are decided over the whole of it. A live stream is settled
// after each phrase, and each speaker then keeps its number from one call of `take_turns` to the next.
class Diarization {
 public:
  Diarization(const Diarizer& diarizer, DiarizeOptions options);
  ~Diarization();

  void push(std::span<const float> samples);  // Mono, at kSpeechRate.

  // A short piece of work on the known speakers' samples, or false once there is none. Throws if one has no speech.
  bool learn_voices();

  void settle(double until);  // The next steps finish all up to this time in the recording, which may be infinite.
  bool step();                // A short piece of work. False if there was none.

  // Once no step is left, the turns since the last call, in order of their starts. Speakers are numbered in the order
  // in which they first speak.
  std::vector<SpeakerTurn> take_turns();

  std::vector<std::string> warnings(std::span<const SpeakerTurn> turns) const;  // Given all of a recording's turns.

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace myna
