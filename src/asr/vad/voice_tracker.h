#pragma once

#include <optional>
#include <span>
#include <vector>

#include "asr/vad/silero.h"

namespace myna {

// Gives Silero's probabilities of speech for a stream, raised where a voice is of a kind that Silero misses:
//
// - It doubts high voices. Frames that it doubts are heard again at two thirds of the speed, which lowers the pitch.
// - It loses a singer in the middle of a line. Doubtful frames count as speech while they follow a voice closely and
//   are about as loud.
//
// A frame's result depends only on the audio up to its end, however the stream is cut into chunks.
class VoiceTracker {
 public:
  // `threshold` is the probability at which speech starts.
  VoiceTracker(Ops& ops, const SileroVad& vad, float threshold);

  std::vector<float> push(std::span<const float> samples);  // For the frames that these samples complete.
  std::vector<float> finish();                              // For a last frame that is incomplete.

 private:
  void raise_high_voices(std::span<float> probabilities);
  void hear_slowly(int first_frame, std::span<float> probabilities);
  void hold_sustained_voices(std::span<float> probabilities);
  std::span<const float> frame(int index) const;

  Ops& ops_;
  const SileroVad& vad_;
  float threshold_;
  float doubt_;      // From this probability up to the threshold, a frame is doubtful.
  float certainty_;  // The slowed pass counts once it has reached this probability.
  SileroVad::State state_;
  std::vector<float> samples_;  // From the start of the first frame that has no result yet.

  int doubtful_frames_ = 0;   // In a row.
  int slow_frames_left_ = 0;  // Until the slowed pass stops.
  std::optional<SileroVad::State> slow_state_;
  int slow_frames_heard_ = 0;
  bool slow_speech_ = false;  // The slowed pass has been sure of speech since it started.

  // The speech since the last long pause.
  struct Voice {
    float level = 0;  // A running mean square.
    int frames = 0;
    int loud_frames = 0;  // Doubtful frames of about that level, since the last frame of speech.
  } voice_;
  int held_frames_left_ = 0;
};

}  // namespace myna
