#pragma once

#include <span>
#include <vector>

#include "asr/whisper/vocabulary.h"
#include "asr/windows/window.h"

namespace myna {

// Decoded tokens [first, last) with some text among them, and the part of the window that their time tokens give.
struct Run {
  int first = 0, last = 0;
  Range time;
  bool closed = false;  // It has an end time. Otherwise it lasts to the end of the window.
};

std::vector<Run> find_runs(const Vocabulary& vocabulary, std::span<const int> tokens, int window_samples);

}  // namespace myna
