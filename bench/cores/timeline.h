#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "cores/schedule.h"

namespace myna::bench {

struct Machine {
  int cores = 16;
  double bandwidth = 80e9;  // Bytes a second from main memory, for all the cores together.
  PoolCosts costs;
};

// A loop and the serial stretch before it. All times are in seconds.
struct Step {
  int place = 0;  // From where the loop was started.
  int tasks = 0;
  double serial = 0;
  double background = 0;  // The work that other threads were given meanwhile.
  double work = 0;        // The sum of the tasks' times.
  double bytes = 0;
  double length = 0;  // Of the loop on the simulated machine.
  double floor = 0;   // What its work spread evenly, or its bytes, would take at the least.
};

// Lays a recorded run out on a machine with many cores.
class Timeline {
 public:
  explicit Timeline(const Machine& machine) : machine_(machine) {}

  int cores() const { return machine_.cores; }
  const Machine& machine() const { return machine_; }
  const std::vector<Step>& steps() const { return steps_; }

  void add_serial(double seconds);
  void add_loop(int place, std::span<const double> tasks, std::int64_t streamed_bytes);

  // Other threads' work, such as decoding audio, queues for one core, which the loops lack meanwhile.
  void add_background(double seconds);

  // A stretch in which the loops' thread waited for the others. They must first finish all that they have queued.
  void add_wait(double seconds);

 private:
  Machine machine_;
  std::vector<Step> steps_;
  Step next_;
  double backlog_ = 0;
  double idle_ = 0;  // How long ago the workers last had a task.
};

}  // namespace myna::bench
