#include "blocks/encode.h"

#include <cmath>

#include "blocks/block.h"
#include "blocks/rounder.h"
#include "blocks/sweep.h"
#include "core/half.h"
#include "support/files.h"
#include "support/numbers.h"

namespace myna::test {
namespace {

using blocks::Grid;
using enum ElementType;
using Floats = std::vector<float>;

constexpr std::array kTypes{q4_0, q4_1, q5_0, q5_1, q8_0, q2_k, q3_k, q4_k, q5_k, q6_k, iq4_nl, iq4_xs, tq1_0, tq2_0};
constexpr std::array kSearches{ScaleSearch::plain, ScaleSearch::quick, ScaleSearch::wide, ScaleSearch::exact};

std::vector<std::byte> encoded(ElementType type, const Floats& values, const RoundingOptions& options = {}) {
  std::vector<std::byte> bytes(byte_count(type, std::ssize(values)));
  encode_values(type, values, bytes.data(), options);
  return bytes;
}

Floats rounded(ElementType type, const Floats& values, const RoundingOptions& options = {}) {
  return decode_values({type, {std::ssize(values)}, encoded(type, values, options)});
}

Floats uneven_weights(std::mt19937& random, std::size_t count) {
  Floats weights = random_floats(random, count, 1.5F);
  for (float& weight : weights) weight = std::exp(weight);
  return weights;
}

double error_at(double scale, const Floats& values, const Floats& weights, const Grid& grid) {
  double error = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    double least = HUGE_VAL;
    for (int index = 0; index < grid.size(); ++index)
      least = std::min(least, std::abs(values[i] - scale * grid.level(index)));
    error += weights[i] * least * least;
  }
  return error;
}

// Over every vector of levels, each with its best scale.
double brute_force_error(const Floats& values, const Floats& weights, const Grid& grid) {
  double energy = 0, gain = 0;
  for (std::size_t i = 0; i < values.size(); ++i) energy += double{weights[i]} * values[i] * values[i];
  for (int number = 0; number < std::pow(grid.size(), values.size()); ++number) {
    double a = 0, b = 0;
    for (std::size_t i = 0, rest = number; i < values.size(); ++i, rest /= grid.size()) {
      const double level = grid.level(static_cast<int>(rest % grid.size()));
      a += level * weights[i] * values[i];
      b += level * weights[i] * level;
    }
    if (b > 0 && (grid.lowest < 0 || a > 0)) gain = std::max(gain, a * a / b);
  }
  return energy - gain;
}

TEST(ExactScale, EqualsBruteForce) {
  std::mt19937 random(1);
  const std::vector<std::pair<Grid, int>> longest{{{-1, 1}, 7}, {{-1, 2}, 6},   {{-4, 3}, 4},
                                                  {{-8, 7}, 3}, {{-16, 15}, 3}, {{-32, 31}, 2},
                                                  {{0, 15}, 3}, {{0, 3}, 6},    {Grid::iq4(), 3}};
  for (const auto& [grid, most] : longest) {
    for (int round = 0; round < 150; ++round) {
      Floats values = random_floats(random, random_int(random, 1, most));
      if (round % 3 == 0) {  // Ties and zeros.
        for (float& value : values) value = std::round(2 * value);
      }
      const Floats weights = uneven_weights(random, values.size());
      const double found = error_at(blocks::exact_scale({values, weights}, grid), values, weights, grid);
      ASSERT_NEAR(found, brute_force_error(values, weights, grid), 1e-9 + 1e-5 * found)
          << grid.lowest << " " << testing::PrintToString(values) << testing::PrintToString(weights);
    }
  }
}

TEST(ExactScale, BeatsAFineScanOfWholeBlocks) {
  std::mt19937 random(2);
  for (const Grid grid : {Grid{-4, 3}, Grid{-8, 7}, Grid::iq4()}) {
    for (int round = 0; round < 10; ++round) {
      const Floats values = random_floats(random, 32), weights = uneven_weights(random, 32);
      const double found = error_at(blocks::exact_scale({values, weights}, grid), values, weights, grid);
      for (int step = -500; step <= 500; ++step)
        ASSERT_LE(found, error_at(step * 0.012 / grid.highest, values, weights, grid) * (1 + 1e-6));
    }
  }
}

TEST(ExactScale, MayPutTheExtremeOnTheShorterSide) {
  const Floats values{1, -0.9F, 0.4F, -0.2F}, weights{1, 8, 8, 8};
  EXPECT_NEAR(blocks::exact_scale({values, weights}, {-4, 3}), 0.224859, 1e-6);
}

TEST(Trials, NearestF16AgreesWithTheConversionAroundEveryValue) {
  constexpr std::uint16_t kLargest = 0x7BFF;
  for (std::uint16_t bits = 0; bits < kLargest; ++bits) {
    const float tie = (f16_to_float(bits) + f16_to_float(bits + 1)) / 2;
    for (const float value : {f16_to_float(bits), std::nextafter(tie, 0.0F), tie, -tie, std::nextafter(tie, HUGE_VALF)})
      ASSERT_EQ(blocks::nearest_f16(value), f16_to_float(float_to_f16(value))) << value;
  }
  EXPECT_EQ(blocks::nearest_f16(-1e30F), -65504);
}

// Rounds one value after the other, and returns the error. `moved` gets the values as each was when its turn came.
double error_with_feedback(const blocks::Group& group, const Grid& grid, blocks::Fit fit, Floats& moved) {
  moved.assign(group.values.begin(), group.values.end());
  double error = 0;
  for (int i = 0; i < group.size(); ++i) {
    const int level = grid.level(grid.nearest_index((moved[i] - fit.offset) / fit.scale));
    const float rounded = fit.scale * static_cast<float>(level) + fit.offset;
    error += group.weights[i] * std::pow(moved[i] - rounded, 2);
    for (int later = i + 1; later < group.size(); ++later)
      moved[later] += group.coupling[i * group.size() + later] * (group.values[i] - rounded);
  }
  return error;
}

TEST(Trials, TheBestAsRoundedHasTheLeastErrorWithFeedback) {
  std::mt19937 random(8);
  for (int trial = 0; trial < 60; ++trial) {
    const int size = trial % 2 == 0 ? 16 : 32;
    const Grid grid = trial % 3 == 0 ? Grid::iq4() : Grid{-8, 7};
    const Floats values = random_floats(random, size), weights = uneven_weights(random, size);
    const Floats coupling = random_floats(random, size * size, 0.1F);
    const blocks::Group group{values, weights, coupling.data()};
    std::vector<blocks::Trials> batches(1 + trial % blocks::kMaxBatches);
    double least = HUGE_VAL;
    Floats expected, moved(size);
    for (blocks::Trials& batch : batches) {
      for (int lane = 0; lane < blocks::kLanes; ++lane) {
        batch.scales[lane] = std::uniform_real_distribution<float>(1, 4)(random) / static_cast<float>(grid.highest);
        batch.offsets[lane] = std::uniform_real_distribution<float>(-0.1F, 0.1F)(random);
        least = std::min(least, error_with_feedback(group, grid, {batch.scales[lane], batch.offsets[lane]}, expected));
      }
    }
    const blocks::Fit best = blocks::best_as_rounded(group, grid, batches, moved);
    EXPECT_NEAR(error_with_feedback(group, grid, best, expected), least, 1e-4 * least);
    EXPECT_THAT(moved, testing::Pointwise(testing::FloatNear(1e-5F), expected));
  }
}

TEST(Encoding, PackingUndoesUnpacking) {
  std::mt19937 random(3);
  for (const ElementType type : kTypes) {
    for (int round = 0; round < 20; ++round) {
      std::vector<std::byte> bytes(traits(type).block_bytes), again(bytes.size());
      for (std::byte& byte : bytes) byte = static_cast<std::byte>(random());
      Block block, second;
      unpack_block(type, bytes.data(), block);
      pack_block(type, block, again.data());
      unpack_block(type, again.data(), second);
      ASSERT_EQ(second.codes, block.codes) << traits(type).name;
      ASSERT_TRUE(again == bytes || type == tq1_0) << traits(type).name;  // Two bytes may hold the same five digits.
    }
  }
}

TEST(Encoding, TernaryValuesComeBackExactly) {
  std::mt19937 random(4);
  for (const ElementType type : {tq1_0, tq2_0}) {
    for (const ScaleSearch search : kSearches) {
      for (int round = 0; round < 10; ++round) {
        const float scale = f16_to_float(random_int(random, 1, 0x7BFF));
        Floats values(512);
        for (float& value : values) value = scale * static_cast<float>(random_int(random, round % 2 - 1, 1));
        EXPECT_EQ(rounded(type, values, {uneven_weights(random, 512), search}), values);
      }
    }
  }
}

TEST(Encoding, SearchingLosesLessAndErrorsSuitTheBits) {
  std::mt19937 random(5);
  const Floats values = random_floats(random, 8192, 0.02F), importances = uneven_weights(random, 8192);
  for (const ElementType type : kTypes) {
    const auto error = [&](const RoundingOptions& options) {
      const Floats result = rounded(type, values, options);
      double sum = 0;
      for (std::size_t i = 0; i < values.size(); ++i) sum += importances[i] * std::pow(result[i] - values[i], 2);
      return sum;
    };
    SCOPED_TRACE(traits(type).name);
    EXPECT_LT(error({importances, ScaleSearch::quick}), 0.9 * error({importances, ScaleSearch::plain}));
    EXPECT_LT(error({importances, ScaleSearch::exact}), 1.001 * error({importances, ScaleSearch::quick}));
    EXPECT_LT(error({importances, ScaleSearch::wide}), error({{}, ScaleSearch::wide}));
    EXPECT_LT(relative_error(rounded(type, values, {{}, ScaleSearch::quick}), values),
              2.0 / (1 << block_form(type).bits));
  }
}

TEST(Encoding, AnyFiniteRowGivesFiniteValuesThatAreNoFurtherThanZero) {
  std::mt19937 random(6);
  for (const float size : {0.0F, 1e-44F, 1e-30F, 1e-15F, 1e-9F, 1e-6F, 1.0F, 1e4F, 1e8F, 1e20F, 5e37F}) {
    Floats mixed = random_floats(random, 512);
    for (int i = 0; i < 512; ++i) mixed[i] *= i % 100 < 40 ? size : 1;
    Floats scaled = random_floats(random, 512), lone(512);
    for (float& value : scaled) value *= size;
    lone[7] = size;
    for (const Floats& values : {scaled, mixed, lone, Floats(512, size), Floats(512, -size)}) {
      for (const ElementType type : kTypes) {
        for (const ScaleSearch search : kSearches) {
          for (const Floats& importances : {Floats(), Floats(512, 0), Floats(512, 3e38F)}) {
            ASSERT_LE(relative_error(rounded(type, values, {importances, search}), values), 1.5)
                << traits(type).name << " " << size << " " << static_cast<int>(search);
          }
        }
      }
    }
  }
}

TEST(Encoding, ZeroImportancesCountAsEqual) {
  std::mt19937 random(7);
  const Floats values = random_floats(random, 512);
  for (const ElementType type : kTypes) {
    const double equal = relative_error(rounded(type, values, {Floats(512, 1)}), values);
    EXPECT_NEAR(relative_error(rounded(type, values, {Floats(512, 0)}), values), equal, 0.02 * equal);
  }
}

}  // namespace
}  // namespace myna::test
