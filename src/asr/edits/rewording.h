#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "asr/transcript.h"

namespace myna {

// Gives the segments words that add up to their texts, with the times of `timed`. Those may lack their spaces and
// punctuation, or be the words of an earlier version of the text. Then the words that are still there keep their
// times, and new ones share the time of those that they replace. With no timed words the segments get none.
void give_words(std::span<Segment> segments, const std::vector<Word>& timed);

// A text, and the places where it differs from the one that it was made from.
struct Rewording {
  // The bytes that stood in the old text, and those that stand for them in the new one.
  struct Change {
    std::size_t old_begin, old_end, begin, end;
  };

  std::string text;
  std::vector<Change> changes;  // In order.
};

// The same for changes that are known. The old text is what the segment's words add up to.
void reword(Segment& segment, Rewording rewording);

}  // namespace myna
