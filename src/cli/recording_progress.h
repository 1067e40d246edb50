#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <utility>

namespace myna::cli {

// The status line of work on a recording, which estimates the time left from the time since it was made.
class RecordingProgress {
 public:
  explicit RecordingProgress(std::string label) : label_(std::move(label)) {}

  void show(double seconds_done, std::optional<double> fraction) const;

 private:
  std::string label_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace myna::cli
