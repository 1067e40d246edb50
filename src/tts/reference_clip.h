#pragma once

#include <span>

namespace myna {

inline constexpr double kShortestClipSeconds = 1;
inline constexpr double kLongestClipSeconds = 30;

struct ReferenceClip {
  std::span<const float> samples;
  bool was_cut = false;  // Speech was left out, so a transcript of the whole recording does not fit.
};

// The part of a recording to clone a voice from: without the silence round it, and ended at a pause if it is too long.
// Throws if it is silent or too short.
ReferenceClip choose_reference_clip(std::span<const float> recording, int rate);

}  // namespace myna
