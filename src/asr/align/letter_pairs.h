#pragma once

#include <vector>

#include "asr/align/wording.h"

namespace myna {

// A letter of the script, and the same letter where it was heard.
struct LetterPair {
  int script = 0;
  int heard = 0;
};

// The pairs of the best alignment of the two sides, in order. Anchors cut the sides into short parts, so time and
// memory grow about linearly.
std::vector<LetterPair> pair_letters(const Wording& script, const Wording& heard);

}  // namespace myna
