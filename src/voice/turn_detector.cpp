#include "voice/turn_detector.h"

#include <algorithm>
#include <utility>

#include "asr/vad/silero.h"
#include "asr/windows/window.h"

namespace myna::voice {

TurnDetector::Change TurnDetector::push(float probability) {
  const bool is_speech = probability >= options_.threshold;
  if (!in_turn()) {
    speech_frames_ = is_speech ? speech_frames_ + 1 : 0;
    return in_turn() ? Change::started : Change::none;
  }
  if (is_speech) return std::exchange(quiet_frames_, 0) > 0 ? Change::resumed : Change::none;
  if (quiet_frames_ == 0 && probability >= std::max(options_.threshold - 0.15F, 0.01F)) return Change::none;
  if (++quiet_frames_ == 1) return Change::faltered;
  return quiet_frames_ == kPauseFrames ? Change::paused : Change::none;
}

double TurnDetector::silence() const { return to_seconds(std::int64_t{quiet_frames_} * SileroVad::kFrameSamples); }

}  // namespace myna::voice
