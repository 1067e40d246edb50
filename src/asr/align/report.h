#pragma once

#include <span>
#include <string>
#include <vector>

#include "asr/align/matches.h"
#include "asr/align/side.h"

namespace myna {

// A warning for each of the largest mismatches, in order of time, and one if little of a script was heard as it is
// written. The script's words have their times. Throws a ScriptMismatch if next to nothing was.
std::vector<std::string> report_on(const Side& script, const Side& heard, std::span<const WordMatch> matches);

}  // namespace myna
