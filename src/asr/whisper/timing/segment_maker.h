#pragma once

#include <span>
#include <vector>

#include "asr/timing/word_splitter.h"
#include "asr/transcript.h"
#include "asr/whisper/decoding/search.h"
#include "asr/whisper/timing/runs.h"

namespace myna {

// A run's words, as the alignment placed them in the window.
struct AlignedRun {
  // `token_ranges` are those of the run's text tokens, and of all that follow them in the window.
  AlignedRun(const Vocabulary& vocabulary, const Window& window, const Decoded& decoded, const Run& run,
             std::span<const Range> token_ranges);

  std::vector<int> places;        // Of the text tokens among all those decoded.
  std::vector<int> token_starts;  // In samples, and then the last token's end.
  std::vector<WordTokens> words;
  std::vector<Range> ranges;  // Of the words.
};

// Turns a window's runs into segments that are timed in the recording.
struct SegmentMaker {
  // By the run's time tokens.
  Segment whole(const Run& run) const;

  // By its words. A new segment starts after a parting pause, and after speech that was `missed`.
  std::vector<Segment> by_words(const Run& run, const AlignedRun& aligned, std::span<const Range> missed) const;

  const Vocabulary& vocabulary;
  const Window& window;
  const Decoded& decoded;
  Segment blank;  // What all the window's segments have in common.
};

}  // namespace myna
