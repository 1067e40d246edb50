#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "asr/whisper/decoding/search.h"
#include "asr/whisper/decoding/text_checks.h"
#include "asr/whisper/timing/runs.h"

namespace myna {

// What is wrong with one attempt at a window's text.
struct Review {
  Review(const WhisperRecordingState& recording, const Window& window, const Decoded& decoded);

  bool fails_limits() const { return looping || improbable; }

  bool repeats() const { return looping || repeats_a_phrase(text, 3); }
  bool lacks_text() const { return sparse || runs.empty(); }

  bool all_invented() const { return !runs.empty() && std::ranges::all_of(runs, &Run::invented); }

  std::string text;
  float compression_ratio = 0;
  std::vector<Run> runs;  // Without a last one that was cut short and can be decoded again.

  // By Whisper's own limits.
  bool looping = false;
  bool improbable = false;
  bool silent = false;

  // Anything at all is amiss, so the text is not to be trusted if the audio context was shortened.
  bool suspect = false;

  // By comparison with the speech that the VAD found.
  std::vector<Range> missed;  // Speech that no run covers, in order.
  bool sparse = false;        // A run has too little text for its speech.
  bool loses_speech = false;  // Text is lacking or cut off with no time to go on from, and the model heard speech.
  bool crowded = false;       // There is more text than anyone could have said.
};

// The speech within a run that none of its window's words covers, if there is enough for a phrase. Whisper writes a
// sentence that is said twice only once, with times that span both. `words` are in order.
std::vector<Range> speech_between_words(const Window& window, const Run& run, std::span<const Range> words);

// More tokens than the fastest speech of this length gives.
int too_many_tokens(const Window& window);

}  // namespace myna
