#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <exception>
#include <mutex>
#include <optional>

#include "core/memory.h"
#include "core/thread_pool.h"

namespace myna {

// The place where one caller at a time posts loops, and where workers take seats to help with them. A seat is the
// `thread` that a loop's body sees, and the caller has seat 0.
//
// Tasks are numbered on from one loop to the next, and each seat has a cursor that only ever rises. So posting a loop
// writes one cache line however many threads there are, and a worker that is late for a loop finds all its ranges
// empty. A loop ends when its tasks have, whether or not its workers have noticed it.
class Team {
 public:
  struct Posting {
    std::uint64_t first_number;  // That of the loop's task 0. It also identifies the loop.
    int tasks;
    int threads;  // The caller's limit.

    int seats() const { return tasks < threads ? tasks : threads; }
  };

  // The caller's side. After `try_lead` has succeeded, it calls `post` and then `finish`, which gives up the lead.
  bool try_lead() { return !is_led_.exchange(true, std::memory_order_acquire); }
  Posting post(const Loop& loop);
  void finish(const Posting& posting);

  // The latest loop, unless it is the one that starts at `known_number` or is being written.
  std::optional<Posting> posting_after(std::uint64_t known_number) const;
  bool has_unclaimed_tasks(const Posting& posting) const;
  void help(const Posting& posting, int seat);

  // An idle worker takes its cursor's cache line back from those who looked at it, so its next claim need not wait.
  void warm_cursor(int seat) { cursors_[seat].next_number.fetch_add(0, std::memory_order_relaxed); }

  // Seats are kept between loops, so that a worker meets the same range of tasks again.
  std::optional<int> vacant_seat(int seats) const;
  bool try_take_seat(int seat);
  void leave_seat(int seat);

 private:
  static constexpr int kSeatsPerWord = 64;
  static constexpr std::uint64_t kNoLoop = 0;

  struct alignas(kCacheLine) Cursor {
    std::atomic<std::uint64_t> next_number = 0;
  };

  int run_range(const Posting& posting, int range, int seat);
  void run_task(int task, int seat);
  void wait_until_helped_with(std::uint32_t tasks);

  // Only the caller touches these.
  alignas(kCacheLine) std::atomic<bool> is_led_ = false;
  std::uint64_t next_number_ = kNoLoop + 1;
  std::uint32_t expected_help_ = 0;

  // Workers spin on this line.
  alignas(kCacheLine) std::atomic<std::uint64_t> first_number_ = kNoLoop;
  std::atomic<int> tasks_ = 0;
  std::atomic<int> threads_ = 0;
  const void* body_ = nullptr;  // Only a claimed task keeps the loop open, and so makes these two safe to read.
  decltype(Loop::call) call_ = nullptr;

  // The caller spins on this line. The count is of the tasks that workers have ever finished, and may wrap.
  alignas(kCacheLine) std::atomic<std::uint32_t> helped_ = 0;
  std::atomic<bool> is_caller_asleep_ = false;

  alignas(kCacheLine) std::mutex failure_mutex_;
  std::exception_ptr failure_;
  int failed_task_ = 0;

  alignas(kCacheLine) std::array<std::atomic<std::uint64_t>, ThreadPool::kMaxThreads / kSeatsPerWord> taken_seats_{1};
  std::array<Cursor, ThreadPool::kMaxThreads> cursors_;
};

}  // namespace myna
