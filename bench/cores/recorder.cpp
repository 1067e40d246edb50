#include "cores/recorder.h"

#include <sys/resource.h>

#include "cores/clocks.h"

namespace myna::bench {
namespace {

// A thread's processor time leaves out the time for which it was paused, but costs a system call to read. Anything
// shorter than this was not paused, so the wall clock serves.
constexpr double kShortestPause = 50e-6;

thread_local bool is_in_loop = false;

}  // namespace

Recorder::Moment Recorder::Moment::now() {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return {bench::process_seconds(), bench::thread_seconds(), usage.ru_nvcsw};
}

Recorder::Recorder(Timeline& timeline) : timeline_(timeline), last_wall_(wall_seconds()) {}

void Recorder::run(const Loop& loop) {
  // A loop inside another, or one that may use only some of the cores, is counted as its caller's own work.
  if (is_in_loop || loop.threads < timeline_.cores()) {
    for (int task = 0; task < loop.tasks; ++task) loop.call(loop.body, task, 0);
    return;
  }
  if (loop.tasks == 0) return;
  const double wall_now = wall_seconds();
  const std::scoped_lock lock(mutex_);
  const Moment start = record_stretch(wall_now);
  time_tasks(loop);
  timeline_.add_loop(stacks_.current(), tasks_, loop.streamed_bytes);
  last_ = Moment::now();
  timeline_.add_background((last_.process_seconds - start.process_seconds) -
                           (last_.thread_seconds - start.thread_seconds));
  last_wall_ = wall_seconds();
}

// If the thread blocked, or another one goes on, the stretch lasts for as long as any thread was working.
Recorder::Moment Recorder::record_stretch(double wall_now) {
  const Moment now = Moment::now();
  const double wall = std::max(0.0, wall_now - last_wall_);
  const double all = now.process_seconds - last_.process_seconds;
  if (now.thread != last_.thread || now.times_blocked != last_.times_blocked) {
    timeline_.add_wait(std::min(wall, all));
  } else {
    const double own = now.thread_seconds - last_.thread_seconds;
    timeline_.add_background(all - own);
    timeline_.add_serial(std::min(wall, own));
  }
  return now;
}

// Each task gets the thread that owns its range, so that it finds that thread's scratch memory as cold as it would be.
void Recorder::time_tasks(const Loop& loop) {
  tasks_.resize(loop.tasks);
  const int ranges = std::min(loop.tasks, loop.threads);
  is_in_loop = true;
  const std::unique_ptr<bool, void (*)(bool*)> leaving(&is_in_loop, [](bool* flag) { *flag = false; });
  double counted = thread_seconds();
  double before = wall_seconds();
  for (int task = 0, thread = 0; task < loop.tasks; ++task) {
    if (task == first_task_of(thread + 1, ranges, loop.tasks)) ++thread;
    loop.call(loop.body, task, thread);
    const double after = wall_seconds();
    tasks_[task] = after - std::exchange(before, after);
    if (tasks_[task] >= kShortestPause) {
      const double used = thread_seconds();
      tasks_[task] = std::clamp(used - counted, 0.0, tasks_[task]);
      counted = used;
      before = wall_seconds();
    } else {
      counted += tasks_[task];
    }
  }
}

std::vector<std::string> Recorder::finish() {
  const std::scoped_lock lock(mutex_);
  record_stretch(wall_seconds());
  timeline_.add_wait(0);
  timeline_.add_loop(stacks_.current(), {}, 0);
  return stacks_.names();
}

}  // namespace myna::bench
