#include "runtime/scheduler.h"

#include <algorithm>
#include <iterator>
#include <set>
#include <utility>

#include "ops/device.h"

namespace myna {

struct Scheduler::Entry {
  const void* sharer() const { return batch != nullptr ? static_cast<const void*>(batch) : this; }

  std::unique_ptr<Job> job;  // Null once it is retired.
  Batch* batch = nullptr;
  Priority priority = Priority::bulk;
  Clock::time_point arrival = Clock::now();
  bool is_running = false;
  Clock::time_point last_first;  // When it was last stepped before the others of its batch.
  std::atomic<bool> is_cancelled = false;
};

Scheduler::Ticket::~Ticket() {
  if (!entry_) return;
  cancel();
  wake();
}

void Scheduler::Ticket::cancel() const { entry_->is_cancelled = true; }

Scheduler::Scheduler(const SchedulerOptions& options, FailureObserver observer)
    : options_(options), observer_(std::move(observer)), thread_([this] { run(); }) {}

Scheduler::~Scheduler() {
  stopping_ = true;
  wake();
}

Scheduler::Ticket Scheduler::submit(std::unique_ptr<Job> job, Priority priority) {
  const auto entry = std::make_shared<Entry>();
  entry->batch = job->batch();
  entry->job = std::move(job);
  entry->priority = priority;

  const bool is_live = priority == Priority::live;
  const int limit = is_live ? options_.max_live_jobs : options_.max_bulk_jobs;
  const std::scoped_lock lock(mutex_);
  if (jobs_[priority] >= limit) {
    ++counts_.refused;
    throw Overloaded(
        fmt::format("the limit of {} {} at once is reached", limit, is_live ? "live sessions" : "requests"));
  }
  arrivals_.push_back(entry);
  ++jobs_[priority];
  ++counts_.waiting;
  ++wakes_;
  woken_.notify_one();
  return {*this, entry};
}

SchedulerCounts Scheduler::counts() const {
  const std::scoped_lock lock(mutex_);
  return counts_;
}

void Scheduler::wake() {
  const std::scoped_lock lock(mutex_);
  ++wakes_;
  woken_.notify_one();
}

void Scheduler::run() {
  std::uint64_t wakes_seen = 0;
  while (!stopping_) {
    live_time_ = {};
    bool worked = step_live();
    worked |= step_bulk();

    std::unique_lock lock(mutex_);
    woken_.wait(lock, [&] { return worked || wakes_ != wakes_seen || stopping_; });
    wakes_seen = wakes_;
  }
  admit();  // No ticket is left, so this retires every job.
}

// Takes in new jobs, retires cancelled ones, and starts those that their batch has room for.
void Scheduler::admit() {
  {
    const std::scoped_lock lock(mutex_);
    entries_.insert(entries_.end(), arrivals_.begin(), arrivals_.end());
    arrivals_.clear();
  }
  for (const auto& entry : entries_) {
    if (entry->job && entry->is_cancelled) retire(*entry, nullptr);
  }
  std::erase_if(entries_, [](const auto& entry) { return !entry->job; });

  std::map<Batch*, int> older_jobs;
  for (const auto& entry : entries_) {
    if (entry->is_running && entry->job->waits_for_client()) continue;
    const bool has_room = entry->batch == nullptr || older_jobs[entry->batch]++ < options_.parallel;
    if (entry->is_running || !has_room) continue;
    entry->is_running = true;
    const std::scoped_lock lock(mutex_);
    --counts_.waiting;
    ++counts_.running;
  }
}

Scheduler::Entries Scheduler::running(Priority priority) const {
  Entries chosen;
  std::ranges::copy_if(entries_, std::back_inserter(chosen),
                       [priority](const auto& entry) { return entry->is_running && entry->priority == priority; });
  return chosen;
}

// Until no live job has work, or bulk work has waited too long.
bool Scheduler::step_live() {
  for (bool worked = false;; worked = true) {
    const auto start = Clock::now();
    admit();
    if (!step_live_round()) return worked;
    live_time_ += Clock::now() - start;
    if (live_time_ >= options_.longest_stall) return true;
  }
}

// One step of each job, and then one of each of their batches.
bool Scheduler::step_live_round() {
  const Entries live = running(Priority::live);
  bool worked = false;
  for (const auto& entry : live) worked |= step_job(*entry);
  std::set<Batch*> stepped{nullptr};
  for (const auto& entry : live) {
    if (entry->job && stepped.insert(entry->batch).second) worked |= step_batch(*entry->batch, live);
  }
  return worked;
}

// Gives a turn to whichever has had the least time and has work. Turns are not simply taken in order, since a step of
// Whisper's encoder lasts as long as fifty of a chat's tokens.
bool Scheduler::step_bulk() {
  const Entries bulk = running(Priority::bulk);
  Entries sharers = running(Priority::live);
  std::ranges::copy(bulk, std::back_inserter(sharers));
  std::map<const void*, Clock::duration> used;
  std::erase_if(sharers,
                [&](const auto& entry) { return !used.emplace(entry->sharer(), time_used_[entry->sharer()]).second; });
  std::ranges::sort(sharers, {}, [&](const auto& entry) { return std::pair(used[entry->sharer()], entry->arrival); });
  time_used_ = std::move(used);

  return std::ranges::any_of(sharers, [&](const auto& entry) {
    const Clock::time_point start = Clock::now();
    const Clock::duration live_before = live_time_;
    if (!take_turn(*entry, bulk)) return false;
    // Times count from this one's, so that none saves up while it is idle, and a newcomer starts level.
    const Clock::duration level = time_used_[entry->sharer()];
    for (auto& [sharer, time] : time_used_) time = std::max(time - level, Clock::duration());
    time_used_[entry->sharer()] = Clock::now() - start - (live_time_ - live_before);
    return true;
  });
}

// One step of each of the jobs of the entry's batch, and then one of the batch.
bool Scheduler::take_turn(Entry& entry, const Entries& bulk) {
  if (entry.priority == Priority::live) return step_job(entry, &Job::step_in_bulk);
  Entries members;
  std::ranges::copy_if(bulk, std::back_inserter(members),
                       [&](const auto& other) { return other->sharer() == entry.sharer(); });
  // Each job is first in its turn, so that none can keep taking all the room in a batch.
  std::ranges::sort(members, {}, [](const auto& member) { return std::pair(member->last_first, member->arrival); });
  members.front()->last_first = Clock::now();

  bool worked = false;
  for (const auto& member : members) {
    if (!step_job(*member)) continue;
    worked = true;
    step_live();
  }
  const bool has_jobs = std::ranges::any_of(members, [](const auto& member) { return member->job != nullptr; });
  return (has_jobs && entry.batch != nullptr && step_batch(*entry.batch, members)) || worked;
}

bool Scheduler::step_job(Entry& entry, bool (Job::*step)()) {
  if (!entry.job) return false;
  std::exception_ptr failure;
  try {
    const bool worked = (*entry.job.*step)();
    if (!entry.job->done()) return worked;
  } catch (...) {
    failure = std::current_exception();
  }
  retire(entry, failure);
  return true;
}

// A batch cannot say whose work has failed, so all its jobs do.
bool Scheduler::step_batch(Batch& batch, const Entries& entries) {
  std::exception_ptr failure;
  try {
    if (!batch.step()) return false;
    const std::scoped_lock lock(mutex_);
    ++counts_.batch_steps;
    return true;
  } catch (const OutOfDeviceMemory&) {
    failure = std::current_exception();
  } catch (const Error& error) {
    failure = std::make_exception_ptr(BatchFailure(error.what()));
  } catch (...) {
    failure = std::current_exception();
  }
  for (const auto& entry : entries) {
    if (entry->job && entry->batch == &batch) retire(*entry, failure);
  }
  return true;
}

// The counts change first, so that whoever learns of the end finds its place free.
void Scheduler::retire(Entry& entry, const std::exception_ptr& failure) {
  const std::unique_ptr<Job> job = std::move(entry.job);
  {
    const std::scoped_lock lock(mutex_);
    --jobs_[entry.priority];
    --(entry.is_running ? counts_.running : counts_.waiting);
    if (failure) {
      ++counts_.failed;
    } else {
      ++(job->done() ? counts_.completed : counts_.cancelled);
    }
  }
  if (failure && observer_) observer_(failure);
  job->end(failure);
}

}  // namespace myna
