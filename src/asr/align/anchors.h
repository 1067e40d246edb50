#pragma once

#include <vector>

#include "asr/align/wording.h"

namespace myna {

// A letter of the script and one that was heard, at which the same words begin.
struct Anchor {
  int script = 0;
  int heard = 0;

  // How many anchors are in step with it nearby, on the side that has fewer. A chance likeness has none, and neither
  // has the edge of a passage that only one side holds.
  int support = 0;
};

// The longest chain of anchors that moves forward on both sides. It takes O(n log n), however often the words repeat.
std::vector<Anchor> find_anchors(const Wording& script, const Wording& heard);

}  // namespace myna
