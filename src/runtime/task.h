#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <utility>

#include "runtime/channel.h"
#include "runtime/scheduler.h"

namespace myna {

// A job that sends its results to the thread that holds its Task.
template <class Output>
class Producer : public Job {
 public:
  void end(const std::exception_ptr& failure) override { output_->close(failure); }
  const std::shared_ptr<Channel<Output>>& output() const { return output_; }

 private:
  std::shared_ptr<Channel<Output>> output_ = std::make_shared<Channel<Output>>();
};

// A submitted producer, seen from outside the scheduler. Dropping it cancels the work.
template <class Output>
class Task {
 public:
  Task(Scheduler& scheduler, std::unique_ptr<Producer<Output>> job, Priority priority = Priority::bulk)
      : output_(job->output()), ticket_(scheduler.submit(std::move(job), priority)) {}

  // The next result. Empty if none came within `patience`, or at the end. Throws why, if the job has failed.
  std::optional<Output> take(std::chrono::milliseconds patience) {
    std::optional<Output> result = output_->take(patience);
    if (result) wake();  // A job may rest while its results are untaken.
    return result;
  }

  bool ended() const { return output_->ended(); }  // The job is done, and every result is taken.
  void wake() const { ticket_.wake(); }
  void cancel() const { ticket_.cancel(); }  // It then ends as if it were done.

 private:
  std::shared_ptr<Channel<Output>> output_;
  Scheduler::Ticket ticket_;
};

}  // namespace myna
