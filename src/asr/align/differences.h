#pragma once

#include <vector>

#include "asr/align/matches.h"

namespace myna {

// Decides whether words that have nothing in common were misheard, or are a mismatch. The matches cover the same words
// in order, and some may be empty.
std::vector<WordMatch> explain_difference(const Wording& script, const Wording& heard, const WordMatch& difference);

}  // namespace myna
