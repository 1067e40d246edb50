#include "voice/turn_detector.h"

#include <algorithm>
#include <array>
#include <utility>

#include "asr/vad/silero.h"
#include "asr/windows/window.h"
#include "core/ascii.h"
#include "text/utf8.h"

namespace myna::voice {

TurnDetector::Change TurnDetector::push(float probability) {
  const bool is_speech = probability >= options_.threshold;
  if (!in_turn()) {
    speech_frames_ = is_speech ? speech_frames_ + 1 : 0;
    return in_turn() ? Change::started : Change::none;
  }
  if (is_speech) return std::exchange(quiet_frames_, 0) >= kPauseFrames ? Change::resumed : Change::none;
  if (quiet_frames_ == 0 && probability >= std::max(options_.threshold - 0.15F, 0.01F)) return Change::none;
  return ++quiet_frames_ == kPauseFrames ? Change::paused : Change::none;
}

double TurnDetector::silence() const { return to_seconds(std::int64_t{quiet_frames_} * SileroVad::kFrameSamples); }

bool sounds_finished(std::string_view transcript) {
  constexpr auto kTrailingMarks = std::to_array<std::string_view>({"...", "…", ",", "，", "、", "-", "—", ":", ";"});
  constexpr auto kDanglingWords = std::to_array<std::string_view>(
      {"a", "an", "and", "because", "but", "er", "if", "my", "of", "or", "the", "uh", "um", "with", "your"});

  std::string_view text = trim(transcript);
  if (std::ranges::any_of(kTrailingMarks, [&](std::string_view mark) { return text.ends_with(mark); })) return false;
  if (text.ends_with('.')) text.remove_suffix(1);  // Whisper ends nearly anything with a full stop.
  return std::ranges::count(kDanglingWords, lower_case(text.substr(text.rfind(' ') + 1))) == 0;
}

}  // namespace myna::voice
