#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <optional>
#include <vector>

#include "asr/recording_state.h"

namespace myna {

// One recording's windows. They finish in any order, and their segments come out in the order of time.
class WindowQueue {
 public:
  explicit WindowQueue(std::shared_ptr<RecordingState> recording) : recording_(std::move(recording)) {}

  std::shared_ptr<WindowJob> add(Window window, WindowKind kind = WindowKind::complete);

  // Replaces finished jobs with what they gave.
  void collect();

  void append_waiting(std::vector<std::shared_ptr<WindowJob>>& jobs, int most) const;  // Until it holds that many.
  std::optional<std::int64_t> first_unfinished() const;                                // Its place in the recording.
  std::vector<Segment> take_segments() { return std::exchange(segments_, {}); }
  const std::vector<LanguageChange>& language_changes() const { return language_changes_; }

  // Samples of the recording that are still to be transcribed, with each job counted by the share that it has left.
  double samples_left() const;

 private:
  void release(Segment segment);

  std::shared_ptr<RecordingState> recording_;
  std::list<WindowJob::Outcome::value_type> items_;
  std::vector<Segment> segments_;
  std::vector<LanguageChange> language_changes_;
  double last_end_ = 0;
};

}  // namespace myna
