#pragma once

#include <span>
#include <vector>

#include "asr/align/wording.h"
#include "asr/transcript.h"

namespace myna {

// All the words of a script, or all that were heard. Each has the same index in the three members.
struct Side {
  // A script's words have no times yet, and add up to their segment's text.
  static Side of_script(std::span<const Segment> segments);
  static Side of_heard(std::span<const Segment> segments);

  std::vector<Word> words;
  std::vector<const Segment*> segments;
  Wording wording;
};

}  // namespace myna
