#pragma once

#include <span>
#include <vector>

#include "asr/transcript.h"
#include "asr/whisper/decoding/search.h"
#include "asr/whisper/timing/runs.h"

namespace myna {

// Turns a window's runs into segments that are timed in the recording.
struct SegmentMaker {
  // By the run's time tokens.
  Segment whole(const Run& run) const;

  // By its words, given where each text token starts and the last ends. More than one if it spans a parting pause.
  std::vector<Segment> by_words(const Run& run, std::span<const int> token_frames) const;

  const Vocabulary& vocabulary;
  const Window& window;
  const Decoded& decoded;
  Segment blank;  // What all the window's segments have in common.
};

}  // namespace myna
