#pragma once

#include <atomic>
#include <chrono>
#include <deque>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "capi/callbacks.h"
#include "capi/event.h"
#include "myna.h"
#include "runtime/task.h"

namespace myna::capi {

// What a myna_job_info points into.
struct JobInfo {
  double duration = 0;
  double progress = 0;
  std::string language;
  double language_probability = 0;
  std::string document, message, finish_reason;
  int prompt_tokens = 0, cached_tokens = 0, generated_tokens = 0;

  bool operator==(const JobInfo&) const = default;
};

}  // namespace myna::capi

// A queue of events, which is filled on the thread that waits for them.
struct myna_job {
 public:
  // Held by a call that may end the job from another thread, since the job's own may then free it at once.
  class Visit {
   public:
    explicit Visit(myna_job& job) : job_(job) { ++job_.visits_; }
    Visit(const Visit&) = delete;
    Visit& operator=(const Visit&) = delete;
    ~Visit() { --job_.visits_; }

    myna_job* operator->() const { return &job_; }

   private:
    myna_job& job_;
  };

  virtual ~myna_job() = default;

  void wait_for_visits() const;

  const myna_event& next(int timeout_ms);
  void run(myna::capi::Callbacks& callbacks, const std::function<void(const myna_event&)>& on_event);
  const myna_job_info& info() const;
  myna::WarningSink warning_sink();  // It queues each line as an event.

  // Any thread may call these three.
  void cancel();
  virtual void push(std::span<const float> samples);
  virtual void finish();

 protected:
  explicit myna_job(const char* stage) : stage_(stage) {}

  void emit(myna::capi::Event event) { events_.push_back(std::move(event)); }
  void set_progress(double done, double total);  // A total of 0 is unknown.
  void check() const;                            // Throws if the job is cancelled or has failed. For any thread.

  myna::capi::JobInfo info_;

 private:
  virtual bool advance(std::chrono::milliseconds patience) = 0;  // Queues what has come. False at the end.
  virtual void stop_work() = 0;                                  // Safe in a signal handler.

  myna::capi::Event wait(int timeout_ms);
  void collect(std::chrono::milliseconds patience);

  const char* stage_;  // For on_progress. Null if the amount of work is never known.
  std::deque<myna::capi::Event> events_;
  myna::capi::EventView current_;
  mutable myna_job_info info_view_{};
  bool has_ended_ = false;

  std::atomic<int> visits_ = 0;  // It is an atomic because a signal handler may cancel, and must not take a lock.
  std::atomic<bool> is_cancelled_ = false;
  mutable std::mutex failure_mutex_;
  std::exception_ptr failure_;
};

namespace myna::capi {

// A job whose events are made from the results of a task.
template <class AnyTask>
class TaskJob : public myna_job {
 protected:
  using Output = decltype(std::declval<AnyTask&>().take({}, {}))::value_type;

  TaskJob(const char* stage, std::shared_ptr<Scheduler> scheduler, AnyTask task)
      : myna_job(stage), scheduler_(std::move(scheduler)), task_(std::move(task)) {}

  AnyTask& task() { return task_; }

 private:
  virtual void receive(Output output) = 0;
  virtual void conclude() {}

  bool advance(std::chrono::milliseconds patience) final {
    if (std::optional<Output> output = task_.take(patience, warning_sink())) {
      receive(std::move(*output));
      return true;
    }
    if (!task_.ended()) return true;
    check();  // A cancelled task ends too.
    conclude();
    return false;
  }

  void stop_work() final { task_.cancel(); }

  std::shared_ptr<Scheduler> scheduler_;
  AnyTask task_;
};

}  // namespace myna::capi
