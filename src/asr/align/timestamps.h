#pragma once

#include <string>
#include <vector>

namespace myna {

// The lines of a transcript without the times that its maker put in, which nobody said. "[00:07] Ada: Hi" and
// "Ada (0:07): Hi" become "Ada: Hi", the heading "Ada  0:07" becomes "Ada:", and a line of only a time is dropped.
// Times of day and the numbers of verses stay.
std::vector<std::string> without_timestamps(const std::vector<std::string>& lines);

}  // namespace myna
