#pragma once

#include <span>
#include <string>
#include <vector>

#include "asr/align/script.h"
#include "asr/align/word_times.h"
#include "asr/output/cues.h"

namespace myna {

struct AlignedScript {
  // The script's text with its words' times, and the speech that it lacks, in order of their starts. Text that was not
  // said takes no time, unless it is a cue.
  std::vector<Segment> segments;
  std::vector<std::string> warnings;
};

// `heard` is the recording's transcript, with word times. A script without speakers takes those that were heard.
// Throws a ScriptMismatch if the two have next to nothing in common.
AlignedScript align_script(const Script& script, std::span<const Segment> heard, HeardSpan span,
                           const CueLayout& layout);

}  // namespace myna
