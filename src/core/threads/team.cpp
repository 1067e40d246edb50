#include "core/threads/team.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "core/threads/spin.h"
#include "core/threads/work_stealing.h"

namespace myna {
namespace {

std::uint64_t first_number_of(const Team::Posting& posting, int range) {
  return posting.first_number + first_task_of(range, posting.seats(), posting.tasks);
}

}  // namespace

Team::Posting Team::post(const Loop& loop) {
  const Posting posting{next_number_, loop.tasks, loop.threads};
  next_number_ += loop.tasks;
  // This is a sequence lock: a worker that reads either count of this loop also sees that the last loop is gone.
  first_number_.store(kNoLoop, std::memory_order_relaxed);
  tasks_.store(loop.tasks, std::memory_order_release);
  threads_.store(loop.threads, std::memory_order_release);
  body_ = loop.body;
  call_ = loop.call;
  first_number_ = posting.first_number;
  return posting;
}

void Team::finish(const Posting& posting) {
  int left = posting.tasks;
  for (int emptied = 0; emptied < posting.seats(); ++emptied) {
    left -= run_range(posting, range_to_take_from(0, posting.seats(), emptied), 0);
    if (helped_.load(std::memory_order_relaxed) == expected_help_ + left) break;
  }
  expected_help_ += left;
  wait_until_helped_with(expected_help_);
  const std::exception_ptr failure = std::exchange(failure_, nullptr);
  is_led_.store(false, std::memory_order_release);
  if (failure) std::rethrow_exception(failure);
}

void Team::wait_until_helped_with(std::uint32_t tasks) {
  if (spin_until([&] { return helped_ == tasks; })) return;
  is_caller_asleep_ = true;
  for (std::uint32_t seen = helped_; seen != tasks; seen = helped_) helped_.wait(seen);
  is_caller_asleep_ = false;
}

std::optional<Team::Posting> Team::posting_after(std::uint64_t known_number) const {
  const std::uint64_t number = first_number_;
  if (number == known_number || number == kNoLoop) return std::nullopt;
  const Posting posting{number, tasks_, threads_};
  return first_number_ == number ? std::optional(posting) : std::nullopt;
}

bool Team::has_unclaimed_tasks(const Posting& posting) const {
  for (int range = 0; range < posting.seats(); ++range) {
    if (cursors_[range].next_number < first_number_of(posting, range + 1)) return true;
  }
  return false;
}

void Team::help(const Posting& posting, int seat) {
  for (int emptied = 0; emptied < posting.seats(); ++emptied) {
    // Each range is reported at once, so that the caller does not wait while this thread searches the other ranges.
    const int finished = run_range(posting, range_to_take_from(seat, posting.seats(), emptied), seat);
    if (finished > 0) {
      helped_ += finished;
      if (is_caller_asleep_) helped_.notify_one();
    }
    if (first_number_.load(std::memory_order_relaxed) != posting.first_number) return;
  }
}

int Team::run_range(const Posting& posting, int range, int seat) {
  const std::uint64_t first = first_number_of(posting, range);
  const std::uint64_t end = first_number_of(posting, range + 1);
  std::atomic<std::uint64_t>& cursor = cursors_[range].next_number;
  int finished = 0;
  for (std::uint64_t seen = cursor.load(std::memory_order_relaxed); seen < end;) {
    const std::uint64_t number = std::max(seen, first);
    if (!cursor.compare_exchange_weak(seen, number + 1, std::memory_order_relaxed)) continue;
    run_task(static_cast<int>(number - posting.first_number), seat);
    ++finished;
    seen = number + 1;
  }
  return finished;
}

void Team::run_task(int task, int seat) {
  try {
    call_(body_, task, seat);
  } catch (...) {
    const std::scoped_lock lock(failure_mutex_);
    if (failure_ && failed_task_ < task) return;
    failure_ = std::current_exception();
    failed_task_ = task;
  }
}

std::optional<int> Team::vacant_seat(int seats) const {
  for (int first = 0; first < seats; first += kSeatsPerWord) {
    const int taken = std::countr_one(taken_seats_[first / kSeatsPerWord].load());
    if (taken < std::min(kSeatsPerWord, seats - first)) return first + taken;
  }
  return std::nullopt;
}

bool Team::try_take_seat(int seat) {
  const std::uint64_t bit = std::uint64_t{1} << seat % kSeatsPerWord;
  return (taken_seats_[seat / kSeatsPerWord].fetch_or(bit) & bit) == 0;
}

void Team::leave_seat(int seat) { taken_seats_[seat / kSeatsPerWord] &= ~(std::uint64_t{1} << seat % kSeatsPerWord); }

}  // namespace myna
