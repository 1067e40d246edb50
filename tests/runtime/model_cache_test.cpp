#include "runtime/model_cache.h"

#include <gmock/gmock.h>

#include <array>
#include <atomic>
#include <latch>
#include <random>

#include "core/error.h"
#include "ops/device.h"
#include "runtime/scheduler.h"

namespace myna {
namespace {

using namespace std::chrono_literals;

// Models that take one byte each.
class ModelCacheTest : public testing::Test {
 protected:
  ModelCacheOptions with_budget(std::size_t budget) {
    return {.budget = budget, .memory_in_use = [this] { return alive.load(); }};
  }

  std::shared_ptr<std::string> get(ModelCache& cache, const std::string& name) {
    return std::static_pointer_cast<std::string>(cache.get(
        name,
        [&]() -> ModelCache::Model {
          ++loads;
          ++alive;
          return std::shared_ptr<std::string>(new std::string(name), [this](const std::string* model) {
            delete model;
            --alive;
          });
        },
        /*counts=*/true));
  }

  void wait_until_alive(std::size_t count) const {
    const auto deadline = std::chrono::steady_clock::now() + 120s;
    while (alive != count) {
      ASSERT_LT(std::chrono::steady_clock::now(), deadline);
      std::this_thread::sleep_for(1ms);
    }
  }

  std::atomic<std::size_t> alive = 0;
  std::atomic<int> loads = 0;
};

TEST_F(ModelCacheTest, OneModelTooManyWaitsForAnotherToFallUnused) {
  ModelCache cache({.max_models = 1});
  auto busy = get(cache, "busy");
  std::jthread waiter([&] {
    const auto next = get(cache, "next");
    EXPECT_EQ(alive, 1);
  });
  while (!cache.is_loading("next")) std::this_thread::yield();
  EXPECT_EQ(loads, 1);
  busy.reset();
  waiter.join();
  EXPECT_TRUE(cache.has("next"));
  EXPECT_FALSE(cache.has("busy"));
}

TEST_F(ModelCacheTest, AWaitForAPlaceEnds) {
  ModelCache cache({.max_models = 1, .longest_wait = 1ms});
  const auto busy = get(cache, "busy");
  EXPECT_THROW(get(cache, "next"), Overloaded);
  EXPECT_FALSE(cache.is_loading("next"));
  EXPECT_NE(cache.get("of a kind that does not count", [] { return std::make_shared<int>(); }), nullptr);
}

TEST_F(ModelCacheTest, AModelsOwnIdleTimeTakesThePlaceOfTheUsualOne) {
  ModelCache cache({.idle_time = 1h});
  for (const char* name : {"usual", "lasting", "brief"}) get(cache, name);
  cache.set_idle_time("lasting", 0ms);
  cache.set_idle_time("brief", 1ms);
  wait_until_alive(2);
  EXPECT_FALSE(cache.has("brief"));
  EXPECT_GT(cache.time_left("usual"), 30min);
  EXPECT_EQ(cache.time_left("lasting"), std::nullopt);
}

TEST_F(ModelCacheTest, UnloadingWaitsForTheHolders) {
  ModelCache cache({});
  auto held = get(cache, "held");
  get(cache, "unused");
  cache.unload("unused");
  cache.unload("held");
  EXPECT_EQ(alive, 1);
  EXPECT_EQ(cache.peek("held"), held);
  held.reset();
  wait_until_alive(0);
}

TEST_F(ModelCacheTest, AFullDeviceCostsOnlyTheUnusedModels) {
  ModelCache cache({});
  auto held = get(cache, "held");
  get(cache, "unused");
  const auto needs_the_whole_device = [this]() -> ModelCache::Model {
    if (alive > 0) throw OutOfDeviceMemory("full");
    return std::make_shared<int>();
  };
  EXPECT_THROW(cache.get("large", needs_the_whole_device), OutOfDeviceMemory);
  EXPECT_TRUE(cache.has("held"));
  EXPECT_FALSE(cache.has("unused"));
  held.reset();
  EXPECT_NE(cache.get("large", needs_the_whole_device), nullptr);
}

TEST_F(ModelCacheTest, ALongLoadStallsOnlyThoseWhoWantThatModel) {
  ModelCache cache({});
  std::latch is_loading(1);
  std::latch may_finish(1);
  const auto load_slowly = [&]() -> ModelCache::Model {
    is_loading.count_down();
    may_finish.wait();
    return std::make_shared<std::string>("loaded once");
  };
  const std::jthread first([&] { cache.get("slow", load_slowly); });
  is_loading.wait();
  const std::jthread second([&] { EXPECT_EQ(*get(cache, "slow"), "loaded once"); });
  EXPECT_EQ(*get(cache, "quick"), "quick");
  EXPECT_FALSE(cache.has("slow"));
  may_finish.count_down();
}

TEST_F(ModelCacheTest, LoadsAForgottenModelOnceMoreWhileItsHoldersKeepTheOld) {
  ModelCache cache({});
  auto old = get(cache, "a");
  cache.forget("a", old);
  const auto fresh = get(cache, "a");
  cache.forget("a", old);
  EXPECT_EQ(get(cache, "a"), fresh);
  EXPECT_EQ(alive, 2);
  old.reset();
  EXPECT_EQ(alive, 1);
}

TEST_F(ModelCacheTest, TriesAFailedLoadAgain) {
  ModelCache cache({});
  EXPECT_THROW(cache.get("a", []() -> ModelCache::Model { fail("no network"); }), Error);
  EXPECT_FALSE(cache.has("a"));
  EXPECT_EQ(*get(cache, "a"), "a");
}

TEST_F(ModelCacheTest, DropsAnIdleModelButNotAHeldOne) {
  ModelCache cache({.idle_time = 1ms});
  const auto held = get(cache, "held");
  get(cache, "idle");
  wait_until_alive(1);
  EXPECT_TRUE(cache.has("held"));
  EXPECT_FALSE(cache.has("idle"));
}

TEST_F(ModelCacheTest, DropsTheLongestUnusedToMeetTheBudget) {
  ModelCache cache(with_budget(2));
  for (const char* name : {"a", "b", "a", "c"}) get(cache, name);
  wait_until_alive(2);
  EXPECT_EQ(loads, 3);
  EXPECT_FALSE(cache.has("b"));
  cache.make_room(1);
  EXPECT_FALSE(cache.has("a"));
  EXPECT_TRUE(cache.has("c"));
}

TEST_F(ModelCacheTest, GivesManyThreadsTheRightModelsWhileDropping) {
  ModelCache cache(with_budget(2));
  std::array<std::jthread, 4> threads;
  for (int seed = 0; std::jthread& thread : threads) {
    thread = std::jthread([&, random = std::mt19937(seed++)]() mutable {
      for (int i = 0; i < 300; ++i) {
        const std::string name = std::to_string(random() % 6);
        EXPECT_EQ(*get(cache, name), name);
      }
    });
  }
}

}  // namespace
}  // namespace myna
