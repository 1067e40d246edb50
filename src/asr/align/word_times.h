#pragma once

#include <span>

#include "asr/align/matches.h"
#include "asr/align/side.h"

namespace myna {

// The part of a recording that was heard, in seconds.
struct HeardSpan {
  double start = 0;
  double end = 0;
};

// Gives each of the script's words its times, and as its probability the share of its letters that were heard. Words
// that were not said take no time.
void time_words(Side& script, const Side& heard, std::span<const WordMatch> matches, HeardSpan span);

}  // namespace myna
