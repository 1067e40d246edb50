#pragma once

#include <string_view>
#include <vector>

#include "asr/transcript.h"
#include "core/error.h"

namespace myna {

// The script is not that of the recording.
class ScriptMismatch : public Error {
 public:
  using Error::Error;
};

// A text that is to be timed against its recording.
struct Script {
  bool has_speakers() const;

  // Their text, speakers and paragraphs are kept. Their times matter only to a cue that was not said.
  std::vector<Segment> segments;
  bool has_cues = false;  // Each segment is a subtitle, which stays whole.
};

// A segment for each sentence, and for each line that was not merely wrapped. If its paragraphs or lines start with
// labels such as "Ada: ", those are its speakers. The text is UTF-8, within a saved transcript's limits.
Script read_plain_script(std::string_view text);

}  // namespace myna
