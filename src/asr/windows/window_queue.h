#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <optional>
#include <vector>

#include "asr/windows/window_job.h"

namespace myna {

// One recording's windows. They finish in any order, and their segments come out in the order of time.
class WindowQueue {
 public:
  explicit WindowQueue(std::shared_ptr<Steering> steering) : steering_(std::move(steering)) {}

  std::shared_ptr<WindowJob> add(Window window);

  // Replaces finished jobs with what they gave.
  void collect();

  void append_waiting(std::vector<std::shared_ptr<WindowJob>>& jobs, int most) const;  // Until it holds that many.
  std::optional<std::int64_t> first_unfinished() const;                                // Its place in the recording.
  std::vector<Segment> take_segments() { return std::exchange(segments_, {}); }

 private:
  void release(Segment segment);

  std::shared_ptr<Steering> steering_;
  std::list<WindowJob::Outcome::value_type> items_;
  std::vector<Segment> segments_;
  double last_end_ = 0;
};

}  // namespace myna
