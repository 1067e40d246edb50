#pragma once

#include <span>

#include "asr/align/word_times.h"
#include "asr/output/cues.h"

namespace myna {

// A subtitle that is being timed again.
struct RetimedCue {
  Segment* segment = nullptr;  // If it was heard, it has the times of its speech.
  const Segment* original = nullptr;
  bool was_heard = false;
};

// Gives each cue the time in which it is shown, and keeps their order. A cue that was not heard goes where its old
// times put it among its neighbours.
void time_cues(std::span<const RetimedCue> cues, const CueLayout& layout, HeardSpan span);

}  // namespace myna
