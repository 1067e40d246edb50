#pragma once

#include <span>
#include <string>
#include <vector>

#include "asr/output/cues.h"

// Chooses where a passage of speech is cut into cues, and where a cue's lines break.
namespace myna {

using Pieces = std::span<const Piece>;

// The room in a cue. `indent` characters of its first line are taken by a speaker's label.
struct CueFrame {
  // The seconds for which `cue` must be shown to meet the least duration and the reading speed.
  double reading_time(Pieces cue) const;

  // Few cues of even length, cut at the best boundaries, and each shown for long enough to be read if that is
  // possible. `next_start` is when the speech after the passage starts.
  std::vector<Pieces> divide_into_cues(Pieces passage, double next_start) const;

  // The cue in the fewest lines, of even width, with '\n' between them.
  std::string text_of(Pieces cue) const;

  CueLayout layout;
  int indent = 0;
};

}  // namespace myna
