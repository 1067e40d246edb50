#include "runtime/scheduler.h"

#include <gmock/gmock.h>

#include <array>
#include <atomic>
#include <future>
#include <numeric>
#include <random>
#include <span>
#include <string>

#include "runtime/jobs/refusal.h"
#include "runtime/task.h"

namespace myna {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr auto kPatience = 120s;  // Only a failing test waits this long.
constexpr int kEndless = std::numeric_limits<int>::max();

// Sends 0, 1, 2 and so on, a number a step. It rests while `may_work` is false.
struct Counter : Producer<int> {
  explicit Counter(
      int count, std::function<bool()> may_work = [] { return true; }, Batch* shared = nullptr)
      : count(count), may_work(std::move(may_work)), shared(shared) {}

  bool step() override {
    if (!may_work()) return false;
    yield(next++);
    return true;
  }
  bool done() const override { return next == count; }
  Batch* batch() override { return shared; }

  int count;
  std::function<bool()> may_work;
  Batch* shared;
  int next = 0;
};

struct FakeBatch : Batch {
  bool step() override { return work(); }

  std::function<bool()> work = [] { return false; };
};

template <class... Args>
Task<int> count(Scheduler& scheduler, Priority priority, Args&&... args) {
  return {scheduler, std::make_unique<Counter>(std::forward<Args>(args)...), priority};
}

std::vector<int> take_all(Task<int>& task) {
  std::vector<int> numbers;
  while (const auto number = task.take(kPatience, {})) numbers.push_back(*number);
  EXPECT_TRUE(task.ended());
  return numbers;
}

TEST(Task, GivesWarningsInOrderWithItsResults) {
  struct Worrier : Counter {
    using Counter::Counter;
    bool step() override {
      warn(std::to_string(next));
      return Counter::step();
    }
  };
  Scheduler scheduler;
  Task<int> task(scheduler, std::make_unique<Worrier>(2));
  std::string heard;
  while (const auto number = await_result(task, [&](std::string_view line) { heard += fmt::format("?{}", line); })) {
    heard += fmt::format("!{}", *number);
  }
  EXPECT_EQ(heard, "?0!0?1!1");
}

void wait_until(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  while (!condition()) {
    ASSERT_LT(std::chrono::steady_clock::now(), deadline);
    std::this_thread::sleep_for(1ms);
  }
}

bool never() { return false; }

TEST(Scheduler, SleepsUntilATicketWakesIt) {
  std::atomic<int> polls = 0;
  std::atomic<bool> has_input = false;
  Scheduler scheduler;
  Task<int> task = count(scheduler, Priority::bulk, 2, [&] { return ++polls > 0 && has_input; });
  wait_until([&] { return polls > 0; });
  EXPECT_EQ(task.take(50ms, {}), std::nullopt);
  EXPECT_LE(polls, 2);
  has_input = true;
  task.wake();
  EXPECT_EQ(take_all(task), (std::vector{0, 1}));
}

TEST(Scheduler, StepsABatchOnceForAllItsJobs) {
  constexpr int kJobs = 3;
  std::atomic<bool> is_open = false;
  int job_steps = 0;
  std::vector<int> sizes;
  FakeBatch batch;
  batch.work = [&] {
    if (job_steps > 0) sizes.push_back(std::exchange(job_steps, 0));
    return false;
  };
  {
    Scheduler scheduler;
    std::vector<Task<int>> tasks;
    tasks.reserve(kJobs);
    for (int i = 0; i < kJobs; ++i) {
      tasks.push_back(count(scheduler, Priority::bulk, 10, [&] { return is_open && ++job_steps > 0; }, &batch));
    }
    wait_until([&] { return scheduler.counts().running == kJobs; });
    is_open = true;
    tasks[0].wake();
    for (Task<int>& task : tasks) take_all(task);
  }
  EXPECT_GE(std::ranges::count(sizes, kJobs), 8);
}

// The live job has three steps of work whenever a bulk job has made one.
TEST(Scheduler, FinishesLiveWorkBetweenAnyTwoBulkSteps) {
  std::string order;
  int live_work = 0;
  const auto bulk = [&] {
    order += 'b';
    live_work = 3;
    return true;
  };
  const auto live = [&] {
    if (live_work == 0) return false;
    order += std::to_string(live_work--);
    return true;
  };
  Scheduler scheduler({.longest_stall = kPatience});
  Task<int> conversation = count(scheduler, Priority::live, 12, live);
  Task<int> first = count(scheduler, Priority::bulk, 2, bulk);
  Task<int> second = count(scheduler, Priority::bulk, 2, bulk);
  take_all(conversation);
  EXPECT_EQ(order, "b321b321b321b321");
}

TEST(Scheduler, DoesNotStarveBulkWork) {
  Scheduler scheduler({.longest_stall = 1ms});
  const Task<int> conversation = count(scheduler, Priority::live, kEndless);
  Task<int> upload = count(scheduler, Priority::bulk, 3);
  EXPECT_EQ(take_all(upload).size(), 3);
}

TEST(Scheduler, QueuesRefusesAndCancels) {
  FakeBatch batch;
  FakeBatch other_batch;
  Scheduler scheduler({.parallel = 1, .max_bulk_jobs = 3});
  std::optional running = count(scheduler, Priority::bulk, 1, never, &batch);
  std::optional queued = count(scheduler, Priority::bulk, 1, []() -> bool { fail("it was stepped"); }, &batch);
  {
    Task<int> unrelated = count(scheduler, Priority::bulk, 1, [] { return true; }, &other_batch);
    EXPECT_EQ(take_all(unrelated).size(), 1);
  }
  Task<int> last = count(scheduler, Priority::bulk, 1, [] { return true; }, &batch);
  EXPECT_THROW(count(scheduler, Priority::bulk, 1), Overloaded);
  Task<int> live = count(scheduler, Priority::live, 1);
  take_all(live);
  EXPECT_EQ(scheduler.counts().waiting, 2);

  queued.reset();
  wait_until([&] { return scheduler.counts().cancelled == 1; });
  running.reset();
  EXPECT_EQ(take_all(last).size(), 1);
  const SchedulerCounts counts = scheduler.counts();
  EXPECT_THAT(counts, testing::FieldsAre(0, 0, /*completed*/ 3, /*cancelled*/ 2, /*failed*/ 0, /*refused*/ 1,
                                         /*batch_steps*/ 0));
}

TEST(Scheduler, AJobThatWaitsForItsClientHoldsNoPlace) {
  struct Unread : Counter {
    using Counter::Counter;
    bool waits_for_client() const override { return true; }
  };
  FakeBatch batch;
  Scheduler scheduler({.parallel = 1});
  const Task<int> unread(scheduler, std::make_unique<Unread>(1, never, &batch));
  Task<int> next = count(scheduler, Priority::bulk, 3, [] { return true; }, &batch);
  EXPECT_EQ(take_all(next).size(), 3);
}

TEST(Scheduler, SurvivesAJobOrABatchThatThrows) {
  FakeBatch broken;
  broken.work = []() -> bool { fail("bad batch"); };
  Scheduler scheduler;
  Task<int> job = count(scheduler, Priority::bulk, 5, [steps = 0]() mutable {
    require(++steps < 2, "bad job");
    return true;
  });
  Task<int> rider = count(scheduler, Priority::bulk, 5, never, &broken);
  Task<int> healthy = count(scheduler, Priority::bulk, 5);
  EXPECT_EQ(job.take(kPatience, {}), 0);
  EXPECT_THAT([&] { job.take(kPatience, {}); }, ThrowsMessage<Error>(HasSubstr("bad job")));
  EXPECT_THAT([&] { rider.take(kPatience, {}); }, ThrowsMessage<BatchFailure>(HasSubstr("bad batch")));
  EXPECT_EQ(take_all(healthy).size(), 5);
}

TEST(Scheduler, AFullDeviceFailsOnlyTheJobsThatWereRunning) {
  std::atomic<bool> fills_up = false;
  FakeBatch batch;
  batch.work = [&] {
    if (fills_up.exchange(false)) throw OutOfDeviceMemory("full");
    return false;
  };
  Scheduler scheduler({.parallel = 2});
  Task<int> first = count(scheduler, Priority::bulk, 1, never, &batch);
  Task<int> second = count(scheduler, Priority::bulk, 1, never, &batch);
  Task<int> waiting = count(scheduler, Priority::bulk, 3, [] { return true; }, &batch);
  wait_until([&] { return scheduler.counts().running == 2; });
  fills_up = true;
  first.wake();
  EXPECT_THROW(first.take(kPatience, {}), OutOfDeviceMemory);
  EXPECT_THROW(second.take(kPatience, {}), OutOfDeviceMemory);
  EXPECT_EQ(take_all(waiting).size(), 3);

  Task<int> opening = count(scheduler, Priority::bulk, 1, [] {
    open_or_refuse([] { throw OutOfDeviceMemory("full"); });
    return true;
  });
  EXPECT_THROW(opening.take(kPatience, {}), OutOfDeviceMemory);
}

TEST(Scheduler, DestroysAJobOnItsOwnThread) {
  std::thread::id stepper;
  std::thread::id destroyer;
  {
    Scheduler scheduler;
    std::shared_ptr<void> witness(nullptr, [&](void*) { destroyer = std::this_thread::get_id(); });
    Task<int> task = count(scheduler, Priority::bulk, kEndless, [&, witness = std::move(witness)] {
      stepper = std::this_thread::get_id();
      return true;
    });
    task.take(kPatience, {});
  }
  EXPECT_EQ(destroyer, stepper);
  EXPECT_NE(destroyer, std::this_thread::get_id());
}

// Each client finishes or drops jobs at random. Returns how many were accepted.
int run_client(Scheduler& scheduler, std::span<FakeBatch> batches, int seed) {
  std::mt19937 random(seed);
  int accepted = 0;
  for (int i = 0; i < 200; ++i) {
    std::vector<int> expected(1 + random() % 5);
    std::iota(expected.begin(), expected.end(), 0);
    try {
      Task<int> task = count(
          scheduler, random() % 4 == 0 ? Priority::live : Priority::bulk, std::ssize(expected), [] { return true; },
          &batches[random() % batches.size()]);
      ++accepted;
      if (random() % 3 == 0) continue;
      EXPECT_EQ(take_all(task), expected);
    } catch (const Overloaded&) {
      std::this_thread::yield();
    }
  }
  return accepted;
}

TEST(Scheduler, AccountsForEveryJobOfManyThreads) {
  std::array<FakeBatch, 2> batches;
  Scheduler scheduler({.parallel = 2, .max_bulk_jobs = 6});
  std::array<std::future<int>, 8> clients;
  for (int seed = 0; auto& client : clients) {
    client = std::async(std::launch::async, run_client, std::ref(scheduler), std::span<FakeBatch>(batches), seed++);
  }
  int accepted = 0;
  for (auto& client : clients) accepted += client.get();
  wait_until([&] { return scheduler.counts().completed + scheduler.counts().cancelled == accepted; });
  EXPECT_EQ(scheduler.counts().running + scheduler.counts().waiting, 0);
  EXPECT_EQ(scheduler.counts().refused, 8 * 200 - accepted);
}

}  // namespace
}  // namespace myna
