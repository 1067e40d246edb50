#pragma once

#include <span>
#include <string>

#include "cores/timeline.h"

namespace myna::bench {

// The simulated length of a run, and its `rows` longest serial stretches and most wasteful loops. `names` are those of
// the timeline's places. Loading, which ends when the last weights are packed, is set apart from the rest.
std::string report(const Timeline& timeline, std::span<const std::string> names, int rows);

}  // namespace myna::bench
