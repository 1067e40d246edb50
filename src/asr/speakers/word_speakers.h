#pragma once

#include <span>
#include <vector>

#include "asr/transcript.h"

namespace myna {

// Gives each word to the speaker whose turn it lies in, and splits the segments wherever that speaker changes. The
// turns are in order of their starts. With none, all is the first speaker's.
std::vector<Segment> with_speakers(std::span<const Segment> segments, std::span<const SpeakerTurn> turns);

}  // namespace myna
