#pragma once

#include <mutex>
#include <thread>
#include <vector>

#include "core/thread_pool.h"
#include "cores/call_stacks.h"
#include "cores/timeline.h"

namespace myna::bench {

// Stands in for the pool's workers. It runs a loop's tasks one after another on the caller's thread, and gives their
// times, and those of all that happens between loops, to a Timeline.
class Recorder {
 public:
  explicit Recorder(Timeline& timeline);

  void run(const Loop& loop);
  std::vector<std::string> finish();  // Ends the run, and returns the names of the places that the timeline was given.

 private:
  struct Moment {
    static Moment now();

    double process_seconds = 0;
    double thread_seconds = 0;
    long times_blocked = 0;
    std::thread::id thread = std::this_thread::get_id();
  };

  Moment record_stretch(double wall_now);
  void time_tasks(const Loop& loop);

  Timeline& timeline_;
  std::mutex mutex_;
  CallStacks stacks_;
  std::vector<double> tasks_;
  Moment last_ = Moment::now();  // When the last loop ended.
  double last_wall_;
};

}  // namespace myna::bench
