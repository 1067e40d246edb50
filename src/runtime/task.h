#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "core/warning.h"
#include "runtime/channel.h"
#include "runtime/scheduler.h"

namespace myna {

template <class Output>
class Task;

// A job that sends its results, progress and warnings through one channel, in order, to the thread that holds its Task.
template <class Output>
class Producer : public Job {
 public:
  void end(const std::exception_ptr& failure) override { channel_->close(failure); }

 protected:
  void yield(Output output) { channel_->push(std::move(output)); }
  void warn(std::string line) { channel_->push(Warning{std::move(line)}); }
  void warn(std::vector<std::string> lines) {
    for (std::string& line : lines) warn(std::move(line));
  }
  std::size_t untaken() const { return channel_->size(); }

 private:
  friend class Task<Output>;

  struct Warning {
    std::string line;
  };
  using Messages = Channel<std::variant<Output, Warning>>;

  std::shared_ptr<Messages> channel_ = std::make_shared<Messages>();
};

// A submitted producer, seen from outside the scheduler. Dropping it cancels the work.
template <class Output>
class Task {
 public:
  Task(Scheduler& scheduler, std::unique_ptr<Producer<Output>> job, Priority priority = Priority::bulk)
      : channel_(job->channel_), ticket_(scheduler.submit(std::move(job), priority)) {}

  // The next result, or nothing if none came within `patience` or the job has ended. The warnings that came before it
  // go to `warn`, on this thread. If the job has failed, this throws why.
  std::optional<Output> take(std::chrono::milliseconds patience, const WarningSink& warn) {
    for (; auto message = channel_->take(patience); patience = {}) {
      wake();  // A job may rest while its results are untaken.
      if (Output* output = std::get_if<0>(&*message)) return std::move(*output);
      warn(std::get<1>(*message).line);
    }
    return std::nullopt;
  }

  bool ended() const { return channel_->ended(); }  // The job is done, and every result is taken.
  void wake() const { ticket_.wake(); }
  void cancel() const { ticket_.cancel(); }  // It then ends as if it were done.

 private:
  std::shared_ptr<typename Producer<Output>::Messages> channel_;
  Scheduler::Ticket ticket_;
};

// Waits for the next result of a Task, or of a class with the same `take` and `ended`. Gives nothing at the end.
template <class AnyTask>
auto await_result(AnyTask& task, const WarningSink& warn) {
  for (;;) {
    if (auto result = task.take(std::chrono::hours(1), warn); result || task.ended()) return result;
  }
}

}  // namespace myna
