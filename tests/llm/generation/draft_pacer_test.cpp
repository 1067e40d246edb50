#include "llm/generation/draft_pacer.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>

namespace myna::test {
namespace {

// A made-up device and draft. Costs are in plain passes.
struct DraftWorld {
  double acceptance, first_row_cost, row_cost, guess_cost;
  bool is_recurrent;
};

// Tokens for the time of a plain pass, with drafts of that length or, for -1, of the pacer's. Passes grow slower, their
// times are noisy, and some are interrupted.
double simulated_speed(const DraftWorld& world, int fixed_length) {
  constexpr int kTokens = 3000;
  std::mt19937 random(5);
  const auto uniform = [&] { return static_cast<double>(random()) / 0x1p32; };
  const auto seconds = [&](double cost, int tokens) {
    return cost * 0.01 * (1 + tokens / 2000.0) * (0.9 + 0.2 * uniform()) * (uniform() < 0.03 ? 4 : 1);
  };
  DraftPacer pacer(true);
  Acceptance acceptance(0.7);
  int tokens = 0, unread = 1;
  double time = 0;
  for (pacer.begin(1); tokens < kTokens;) {
    const DraftPacer::Prospect prospect{acceptance.rate(), std::min(16, 64 - unread), true,
                                        world.is_recurrent ? unread : 0};
    const int length = fixed_length < 0 ? pacer.choose(prospect).length : unread > 1 ? 0 : fixed_length;
    const int extra_rows = unread - 1 + length;
    const double pass = 1 + (extra_rows > 0 ? world.first_row_cost + (extra_rows - 1) * world.row_cost : 0);
    int right = 0;
    while (right < length && uniform() < world.acceptance) ++right;
    pacer.record_guesses(length, seconds(length * world.guess_cost, tokens));
    pacer.begin(1);
    if (length > 0 || unread == 1) pacer.record_pass(extra_rows, seconds(pass, tokens));
    acceptance.count_pass(right, right < length ? 1 : 0);
    time += pass + length * world.guess_cost;
    tokens += 1 + right;
    unread = world.is_recurrent && right < length ? unread + right + 1 : 1;
  }
  return tokens / time;
}

TEST(DraftPacer, IsHardlySlowerThanNoDraftsAndNearlyAsFastAsTheBestLength) {
  std::vector<double> shares;
  for (const double acceptance : {0.0, 0.3, 0.5, 0.7, 0.9, 1.0}) {
    for (const auto& [first_row, row] : {std::pair{0.02, 0.02}, {0.15, 0.15}, {0.6, 0.1}, {0.6, 0.6}, {1.2, 1.0}}) {
      for (const double guess : {0.03, 0.3, 1.0}) {
        for (const bool is_recurrent : {false, true}) {
          const DraftWorld world{acceptance, first_row, row, guess, is_recurrent};
          double best = 1;
          for (const int length : {1, 2, 4, 8, 16}) best = std::max(best, simulated_speed(world, length));
          const double speed = simulated_speed(world, -1);
          SCOPED_TRACE(fmt::format("{} {} {} {} {}", acceptance, first_row, row, guess, is_recurrent));
          EXPECT_GT(speed, 0.93);
          EXPECT_GT(speed / best, 0.9);
          shares.push_back(speed / best);
        }
      }
    }
  }
  EXPECT_GT(std::reduce(shares.begin(), shares.end()) / static_cast<double>(shares.size()), 0.98);
}

}  // namespace
}  // namespace myna::test
