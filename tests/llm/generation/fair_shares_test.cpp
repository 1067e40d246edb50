#include "llm/generation/fair_shares.h"

#include <gmock/gmock.h>

#include <numeric>
#include <random>

#include "support/numbers.h"

namespace myna::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

TEST(InTurns, GivesEachRequestOneTextBeforeAnyGetsASecond) {
  const int many = 0, two = 0;
  const std::vector<const void*> requests{&many, &many, &many, &two, &two, nullptr, nullptr};
  EXPECT_THAT(in_turns(requests), ElementsAre(0, 3, 5, 6, 1, 4, 2));
}

TEST(ShareRows, ServesTheShortestFirstButNeverStarvesTheOldest) {
  const std::vector<PromptClaim> claims{{nullptr, 5000, 5000}, {nullptr, 300, 300}, {nullptr, 20, 20}};
  EXPECT_THAT(share_rows(claims, 200), ElementsAre(50, 130, 20));
}

TEST(ShareRows, WastesNoRowAndGivesNoneTooMany) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 200; ++trial) {
    std::vector<PromptClaim> claims(random_int(random, 0, 6));
    int unread = 0;
    for (PromptClaim& claim : claims) unread += claim.unread = claim.rows_to_result = random_int(random, 1, 200);
    const int rows = random_int(random, 1, 512);
    const std::vector<int> shares = share_rows(claims, rows);
    EXPECT_EQ(std::reduce(shares.begin(), shares.end()), std::min(rows, unread));
    for (std::size_t i = 0; i < claims.size(); ++i) EXPECT_LE(shares[i], claims[i].unread);
  }
}

TEST(StepPacer, FollowsTheCostOfARow) {
  StepPacer pacer(100ms, 512);
  for (const auto [row_time, rows] : {std::pair(500us, 192), {10us, 512}, {50'000us, 48}}) {
    for (int step = 0; step < 5; ++step) pacer.record(row_time * pacer.prompt_rows(), pacer.prompt_rows(), false);
    EXPECT_EQ(pacer.prompt_rows(), rows);
  }
}

TEST(StepPacer, RestsALongPromptForAThirdOfItsStep) {
  StepPacer pacer(100ms, 512);
  pacer.record(90ms, 96, true);
  pacer.record(20ms, 0, false);
  EXPECT_TRUE(pacer.long_prompts_rest());
  pacer.record(20ms, 0, false);
  EXPECT_FALSE(pacer.long_prompts_rest());
}

}  // namespace
}  // namespace myna::test
