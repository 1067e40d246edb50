#pragma once

#include <chrono>

namespace myna::cli {

// The progress bar of a reading, with the length of the sound so far and the time left.
class SpeakingProgress {
 public:
  explicit SpeakingProgress(double done_before = 0) : done_before_(done_before) {}

  void show(double fraction, double seconds_of_sound) const;

 private:
  double done_before_;  // The fraction that an earlier run made, which says nothing about this one's pace.
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace myna::cli
