#include "cores/timeline.h"

#include <cmath>
#include <numeric>

#include "core/threads/spin.h"

namespace myna::bench {

void Timeline::add_serial(double seconds) {
  next_.serial += seconds;
  idle_ += seconds;
  backlog_ = std::max(0.0, backlog_ - seconds);
}

void Timeline::add_background(double seconds) {
  constexpr double kClockNoise = 5e-6;  // The recorder reads two clocks at slightly different times.
  if (seconds < kClockNoise) return;
  if (cores() == 1) return add_serial(seconds);
  next_.background += seconds;
  backlog_ += seconds;
}

void Timeline::add_wait(double seconds) { add_serial(backlog_ + seconds); }

void Timeline::add_loop(int place, std::span<const double> tasks, std::int64_t streamed_bytes) {
  Step& step = steps_.emplace_back(std::exchange(next_, {}));
  step.place = place;
  step.tasks = static_cast<int>(tasks.size());
  step.work = std::accumulate(tasks.begin(), tasks.end(), 0.0);
  step.bytes = static_cast<double>(streamed_bytes);
  step.floor = std::max(step.work / cores(), step.bytes / machine_.bandwidth);

  Crew crew{.threads = cores(), .is_asleep = idle_ > std::chrono::duration<double>(kSpinTime).count()};
  step.length = loop_seconds(tasks, crew, machine_.costs);
  if (backlog_ > 0 && step.length > 0) {
    crew.absent = 1;
    const double without_one = loop_seconds(tasks, crew, machine_.costs);
    step.length = std::lerp(step.length, without_one, std::min(1.0, backlog_ / without_one));
  }
  // No bytes flow while the threads pass the barrier.
  const bool is_shared = step.tasks > 1 && cores() > 1;
  step.length = std::max(step.length, step.bytes / machine_.bandwidth + (is_shared ? machine_.costs.barrier : 0));
  idle_ = is_shared ? 0 : idle_ + step.length;
  backlog_ = std::max(0.0, backlog_ - step.length);
}

}  // namespace myna::bench
