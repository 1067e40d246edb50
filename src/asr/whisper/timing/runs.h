#pragma once

#include <span>
#include <string>
#include <vector>

#include "asr/whisper/vocabulary.h"
#include "asr/windows/window.h"

namespace myna {

// Decoded tokens [first, last) with some text among them, and the part of the window that their time tokens give.
struct Run {
  int first = 0, last = 0;
  Range time;
  bool closed = false;  // It has an end time. Otherwise it lasts to the end of the window.
  std::string text;

  // What the review makes of it.
  bool invented = false;  // The model wrote it for a sound that is not speech.
  bool thin = false;      // Its text would not fill its speech, so some may have been passed over.
};

std::vector<Run> find_runs(const Vocabulary& vocabulary, std::span<const int> tokens, int window_samples);

}  // namespace myna
