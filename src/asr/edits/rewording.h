#pragma once

#include <span>
#include <vector>

#include "asr/transcript.h"

namespace myna {

// Gives the segments words that add up to their texts, with the times of `timed`. Those may lack their spaces and
// punctuation, or be the words of an earlier version of the text. Then the words that are still there keep their
// times, and new ones share the time of those that they replace. With no timed words the segments get none.
void give_words(std::span<Segment> segments, const std::vector<Word>& timed);

}  // namespace myna
