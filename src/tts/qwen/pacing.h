#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

// What speech may be expected of a text. The talker sometimes ends too soon, and sometimes never.
namespace myna {

struct FrameBounds {
  int least = 0;    // Well under the fastest speech.
  int hurried = 0;  // The fastest speech.
  int most = 0;     // Well over the slowest. Zero if there is nothing to pronounce.
};

FrameBounds frame_bounds(std::string_view text);

// With a full stop if it ends in a word, which the talker would be apt to cut short.
std::string punctuated(std::string_view text);

// Passes on the samples of one try at a piece, less the excess of any long silence.
class SilenceWatch {
 public:
  static constexpr int kLongestPause = 13;  // In frames: a second.
  static constexpr int kStall = 38;         // Three seconds.

  void pass(std::span<const float> frame, std::vector<float>& samples);

  int voiced_frames() const { return voiced_; }
  bool stalled() const { return silence_ >= kStall; }

 private:
  int voiced_ = 0;
  int silence_ = 0;  // Frames since the last voiced one.
};

}  // namespace myna
