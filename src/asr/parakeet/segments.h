#pragma once

#include <span>
#include <string>
#include <vector>

#include "asr/parakeet/search.h"
#include "asr/parakeet/vocabulary.h"
#include "asr/transcript.h"
#include "asr/windows/window.h"

namespace myna {

struct EmittedWord {
  std::string text;
  std::span<const EmittedToken> tokens;
  Range samples;  // In the window, without the punctuation, which the model may emit long after the word.
  float probability = 0;
  bool ends_sentence = false;
};

// The result refers to `tokens`.
std::vector<EmittedWord> words_of(std::span<const EmittedToken> tokens, const ParakeetVocabulary& vocabulary);

// One segment for each sentence, and another after each long pause. Each starts as a copy of `blank`.
std::vector<Segment> segments_of(std::span<const EmittedWord> words, const ParakeetVocabulary& vocabulary,
                                 const Window& window, const Segment& blank);

}  // namespace myna
