#pragma once

#include <vector>

#include "asr/align/wording.h"
#include "asr/transcript.h"

namespace myna {

// Words of the script, and the words that were heard in their place. Either may be empty: a recogniser drops a small
// word now and then, and a script leaves out a hesitation. Only more than that is a mismatch, which has just one side.
struct WordMatch {
  Extent script, heard;
  int shared_letters = 0;  // It is 0 unless the words were heard much as they are written.
  Mismatch mismatch = Mismatch::none;
};

// Every word of both sides is in one match, and the matches are in order.
std::vector<WordMatch> match_words(const Wording& script, const Wording& heard);

}  // namespace myna
