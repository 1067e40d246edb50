#include "core/threads/workers.h"

#include <pthread.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <memory>
#include <thread>

#include "core/platform/mapping_guard.h"
#include "core/platform/processor.h"
#include "core/threads/core_choice.h"
#include "core/threads/spin.h"
#include "core/threads/team.h"

namespace myna {
namespace {

struct Seat {
  Team* team = nullptr;
  int number = 0;
};

// Where a sleeping worker is given its next seat.
class Bed {
 public:
  void lie_down() { state_ = asleep; }

  // Only one thread succeeds, which may be the worker itself. It must then call `wake`.
  bool try_reserve() {
    int expected = asleep;
    return state_ == asleep && state_.compare_exchange_strong(expected, reserved);
  }

  void wake(Seat seat) {
    seat_ = seat;
    state_ = awake;
    state_.notify_one();
  }

  Seat sleep() {
    for (int state = state_; state != awake; state = state_) state_.wait(state);
    return seat_;
  }

 private:
  enum : int { awake, asleep, reserved };

  std::atomic<int> state_ = awake;
  Seat seat_;
};

// Returns what `slot` points to, having made it if no thread has yet. It takes no lock, which a fork could inherit.
template <class T>
T& made_once(std::atomic<T*>& slot) {
  T* known = slot;
  if (known != nullptr) return *known;
  auto made = std::make_unique<T>();
  return slot.compare_exchange_strong(known, made.get()) ? *made.release() : *known;
}

// It is never destroyed, so workers need not be stopped before the process exits.
class Workers {
 public:
  // Returns false if every team has a caller already.
  bool try_run(const Loop& loop) {
    thread_local int usual_team = 0;  // Going back to it finds the same workers in their seats.
    for (int tried = 0; tried < kMaxTeams; ++tried) {
      const int index = (usual_team + tried) % kMaxTeams;
      Team& team = made_once(teams_[index]);
      if (!team.try_lead()) continue;
      usual_team = index;
      const Team::Posting posting = team.post(loop);
      fill_seats(team, posting);
      team.finish(posting);
      return true;
    }
    return false;
  }

  void reserve_cores(int change) { reserved_cores_ += change; }

 private:
  static constexpr int kMaxTeams = 64;

  class Worker;

  // The ranges of the other seats are stolen. A test that asks for more threads than cores gets them all.
  int open_seats(const Team::Posting& posting) const {
    const int reserved = reserved_cores_.load(std::memory_order_relaxed);
    return posting.threads > available_ ? posting.seats() : std::min(posting.seats(), available_ - reserved);
  }

  // Seats that stay vacant are left to workers that are busy now, which take them when they fall idle.
  void fill_seats(Team& team, const Team::Posting& posting) noexcept {
    while (const std::optional<int> number = team.vacant_seat(open_seats(posting))) {
      if (sleepers_ == 0 && !may_start_for(posting)) return;
      if (!team.try_take_seat(*number)) continue;
      if (try_wake({&team, *number}) || (may_start_for(posting) && try_start({&team, *number}))) continue;
      team.leave_seat(*number);
      return;
    }
  }

  // A lone caller thus always has the same worker in the same seat.
  bool try_wake(Seat seat) {
    const int started = std::min<int>(started_, beds_.size());
    for (int tried = 0; tried < started; ++tried) {
      Bed& bed = beds_[(seat.number - 1 + tried) % started];
      if (!bed.try_reserve()) continue;
      --sleepers_;
      bed.wake(seat);
      return true;
    }
    return false;
  }

  bool may_start_for(const Team::Posting& posting) const {
    return !is_refused_threads_ && started_ < std::max(posting.threads, usual_threads_) - 1;
  }

  bool try_start(Seat seat);

  // Takes a seat at any loop that has tasks to give and lacks a thread.
  std::optional<Seat> find_seat() {
    for (Team* team : teams_) {
      if (team == nullptr) break;
      const std::optional<Team::Posting> posting = team->posting_after(0);
      const std::optional<int> number = posting ? team->vacant_seat(open_seats(*posting)) : std::nullopt;
      if (number && team->has_unclaimed_tasks(*posting) && team->try_take_seat(*number)) return Seat{team, *number};
    }
    return std::nullopt;
  }

  const CoreChoice cores_ = CoreChoice::of_this_machine();
  const int available_ = available_cores();
  const int usual_threads_ = std::min(available_, cores_.count());
  std::atomic<int> reserved_cores_ = 0;
  std::array<std::atomic<Team*>, kMaxTeams> teams_{};
  std::array<Bed, ThreadPool::kMaxThreads> beds_;
  std::atomic<int> started_ = 0;
  std::atomic<int> sleepers_ = 0;
  std::atomic<bool> is_refused_threads_ = false;
};

class Workers::Worker {
 public:
  Worker(Workers& workers, Bed& bed, Seat seat) : workers_(workers), bed_(bed), seat_(seat) {}

  [[noreturn]] void operator()() {
    MappingGuard::cover_this_thread();  // Workers read model files as they pack weights.
    while (true) {
      if (!spin_until([this] { return try_help() || try_move(); })) sleep();
    }
  }

 private:
  // Watching its own team is the worker's quick path, so it looks at the other teams less often.
  static constexpr unsigned kPollsPerSearch = 16;

  bool try_help() {
    const std::optional<Team::Posting> posting = seat_.team->posting_after(known_number_);
    if (!posting) {
      seat_.team->warm_cursor(seat_.number);
      return false;
    }
    known_number_ = posting->first_number;
    if (seat_.number >= workers_.open_seats(*posting)) return false;
    keep_to(workers_.cores_.processors_for(seat_.number, posting->threads));
    seat_.team->help(*posting, seat_.number);
    return true;
  }

  bool try_move() {
    const std::optional<Seat> found = ++polls_ % kPollsPerSearch == 0 ? workers_.find_seat() : std::nullopt;
    if (!found) return false;
    seat_.team->leave_seat(seat_.number);
    sit_in(*found);
    return true;
  }

  void sleep() {
    seat_.team->leave_seat(seat_.number);
    bed_.lie_down();
    ++workers_.sleepers_;
    // A caller that posted a loop just now may have seen neither the vacant seat nor the sleeper.
    if (const std::optional<Seat> found = workers_.find_seat()) {
      if (!workers_.try_wake(*found)) found->team->leave_seat(found->number);
    }
    sit_in(bed_.sleep());
    // Waking a thread is a slow system call, so those that are awake share the waking of the rest.
    const std::optional<Team::Posting> posting = seat_.team->posting_after(0);
    if (posting && seat_.team->has_unclaimed_tasks(*posting)) workers_.fill_seats(*seat_.team, *posting);
  }

  void sit_in(Seat seat) {
    seat_ = seat;
    known_number_ = 0;
  }

  void keep_to(const std::vector<int>& processors) {
    if (&processors == processors_) return;
    bind_this_thread(processors);  // A new worker has the mask of the thread that started it, which may be narrower.
    processors_ = &processors;
  }

  Workers& workers_;
  Bed& bed_;
  Seat seat_;
  std::uint64_t known_number_ = 0;
  unsigned polls_ = 0;
  const std::vector<int>* processors_ = nullptr;
};

bool Workers::try_start(Seat seat) {
  try {
    std::thread(Worker(*this, beds_.at(started_++), seat)).detach();
    return true;
  } catch (const std::exception&) {
    is_refused_threads_ = true;  // Loops give the same results on the threads that there are.
    return false;
  }
}

constinit std::atomic<Workers*> workers = nullptr;

// The child of a fork has none of its parent's threads.
[[maybe_unused]] const int fork_handler = pthread_atfork(nullptr, nullptr, [] { workers = nullptr; });

}  // namespace

ReservedCore::ReservedCore() { made_once(workers).reserve_cores(1); }
ReservedCore::~ReservedCore() { workers.load()->reserve_cores(-1); }

void run_on_workers(const Loop& loop) {
  if (loop.tasks > 1 && loop.threads > 1 && made_once(workers).try_run(loop)) return;
  for (int task = 0; task < loop.tasks; ++task) loop.call(loop.body, task, 0);
}

}  // namespace myna
