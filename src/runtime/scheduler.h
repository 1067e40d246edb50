#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "core/error.h"

namespace myna {

enum class Priority : std::uint8_t {
  live,  // Someone is speaking or listening.
  bulk,
};

// A pipeline that works for several jobs at once.
class Batch {
 public:
  virtual ~Batch() = default;

  virtual bool step() = 0;  // A short piece of work. False if there was none.
};

// Work for the device. Once submitted, it is called and destroyed only on the scheduler's thread.
class Job {
 public:
  virtual ~Job() = default;

  // A short piece of work. False if there was none: the job may then rest until its ticket wakes it.
  virtual bool step() = 0;
  virtual bool done() const = 0;

  // The last call, with what the job or its batch has thrown, or null if it is done or cancelled. It does not throw.
  virtual void end(const std::exception_ptr& failure) = 0;

  // Stepped for all the jobs that name it. It outlives the job.
  virtual Batch* batch() { return nullptr; }

  // Whether it can do nothing until its client reads or sends more. It then leaves its place in the batch to another.
  virtual bool waits_for_client() const { return false; }

  // A short piece of a live job's slow work, which takes turns with bulk work. False if there was none.
  virtual bool step_in_bulk() { return false; }
};

// A step that several jobs shared has failed, which need not be the fault of any one's request.
class BatchFailure : public Error {
 public:
  using Error::Error;
};

// There is no room for more work just now.
class Overloaded : public Error {
 public:
  using Error::Error;
};

struct SchedulerOptions {
  int parallel = 8;        // Jobs of one batch that run at once. More wait, oldest first.
  int max_bulk_jobs = 64;  // Running and waiting.
  int max_live_jobs = 8;
  std::chrono::milliseconds longest_stall{5000};  // Live work delays a round of bulk work by about this much at most.
};

// For a front with one caller, who may take the results of its jobs in any order. No job then waits for another's
// place, and only the pipelines limit what runs at once.
inline constexpr SchedulerOptions kUnlimitedJobs{.parallel = std::numeric_limits<int>::max(),
                                                 .max_bulk_jobs = std::numeric_limits<int>::max(),
                                                 .max_live_jobs = std::numeric_limits<int>::max()};

struct SchedulerCounts {
  int running = 0;
  int waiting = 0;
  std::int64_t completed = 0;
  std::int64_t cancelled = 0;
  std::int64_t failed = 0;
  std::int64_t refused = 0;
  std::int64_t batch_steps = 0;
};

// Steps the jobs of one device on a thread of its own, which sleeps when none has work. It outlives its tickets.
class Scheduler {
  struct Entry;

 public:
  // Dropping it cancels the job, and does not wait for that.
  class Ticket {
   public:
    Ticket(Scheduler& scheduler, std::shared_ptr<Entry> entry) : scheduler_(&scheduler), entry_(std::move(entry)) {}
    Ticket(Ticket&&) = default;
    Ticket& operator=(Ticket&&) = delete;
    ~Ticket();

    void wake() const { scheduler_->wake(); }  // The job may have work again. Any thread may say so.
    void cancel() const;                       // Safe in a signal handler, so a resting job stays until a wake.

   private:
    Scheduler* scheduler_;
    std::shared_ptr<Entry> entry_;
  };

  // The scheduler's thread shows it each job's failure, before the job's owner can learn of that.
  using FailureObserver = std::function<void(const std::exception_ptr&)>;

  explicit Scheduler(const SchedulerOptions& options = {}, FailureObserver observer = {});
  ~Scheduler();

  // Throws Overloaded if there are too many jobs of this priority.
  [[nodiscard]] Ticket submit(std::unique_ptr<Job> job, Priority priority = Priority::bulk);

  SchedulerCounts counts() const;

 private:
  using Clock = std::chrono::steady_clock;
  using Entries = std::vector<std::shared_ptr<Entry>>;

  void wake();
  void run();
  void admit();
  Entries running(Priority priority) const;
  bool step_live();
  bool step_live_round();
  bool step_bulk();
  bool take_turn(Entry& entry, const Entries& bulk);
  bool step_job(Entry& entry, bool (Job::*step)() = &Job::step);
  bool step_batch(Batch& batch, const Entries& entries);
  void retire(Entry& entry, const std::exception_ptr& failure);

  const SchedulerOptions options_;
  const FailureObserver observer_;

  mutable std::mutex mutex_;
  std::condition_variable woken_;
  std::uint64_t wakes_ = 0;
  std::atomic<bool> stopping_ = false;
  Entries arrivals_;
  std::map<Priority, int> jobs_;
  SchedulerCounts counts_;

  // Only the thread touches these.
  std::map<const void*, Clock::duration> time_used_;  // By batch, or by job if it has none.
  Entries entries_;                                   // Oldest first.
  Clock::duration live_time_{};                       // In this round of bulk work.
  std::jthread thread_;
};

}  // namespace myna
