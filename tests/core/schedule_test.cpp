#include "../../bench/cores/schedule.h"

#include <gmock/gmock.h>

#include <numeric>
#include <random>

// The simulator's model of one loop on the pool.
namespace myna::bench {
namespace {

using Tasks = std::vector<double>;

TEST(SimulatedLoop, LastsUntilItsLastTaskEnds) {
  EXPECT_EQ(loop_seconds(Tasks(32, 1), {.threads = 16}, {}), 2);
  EXPECT_EQ(loop_seconds(Tasks(17, 1), {.threads = 16}, {}), 2);
  EXPECT_EQ(loop_seconds(Tasks(16, 1), {.threads = 16, .absent = 1}, {}), 2);
  EXPECT_EQ(loop_seconds(Tasks{4, 1, 1, 1}, {.threads = 2}, {}), 4);  // The second task is stolen.
  EXPECT_EQ(loop_seconds(Tasks{1, 1, 1, 4}, {.threads = 2}, {}), 5);
}

TEST(SimulatedLoop, PaysForTheBarrierAndForWaking) {
  const PoolCosts costs{.barrier = 4, .wake_call = 10, .wake_delay = 25};
  EXPECT_EQ(loop_seconds(Tasks(1, 100), {.threads = 16}, costs), 100);
  EXPECT_EQ(loop_seconds(Tasks(2, 100), {.threads = 2}, costs), 104);
  EXPECT_EQ(loop_seconds(Tasks(16, 100), {.threads = 16}, costs), 118);  // Fifteen workers report in turn.
  EXPECT_EQ(loop_seconds(Tasks(2, 100), {.threads = 2, .is_asleep = true}, costs), 127);
  EXPECT_THAT(start_times(5, true, costs), testing::ElementsAre(30, 35, 35, 45, 50));
}

TEST(SimulatedLoop, KeepsWithinTheBoundsOfAnyGreedySchedule) {
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    Tasks tasks(1 + random() % 100);
    for (double& task : tasks) task = static_cast<double>(1 + random() % 50);
    const int threads = 1 + static_cast<int>(random() % 20);
    const double even = std::reduce(tasks.begin(), tasks.end()) / threads;
    const double length = loop_seconds(tasks, {.threads = threads}, {});
    ASSERT_GE(length, std::max(even, std::ranges::max(tasks)));
    ASSERT_LE(length, even + std::ranges::max(tasks));
  }
}

}  // namespace
}  // namespace myna::bench
