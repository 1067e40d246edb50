#include "asr/turn/smart_turn.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "asr/speech.h"
#include "support/recorded.h"
#include "support/test_ops.h"

namespace myna::test {
namespace {

Samples samples_of(const nlohmann::json& recipe) {
  Samples speech = clip(recipe["clip"].get<std::string>());
  speech.resize(recipe["samples"].get<int>());
  for (float& sample : speech) sample *= recipe["gain"].get<float>();
  Samples all;
  for (int i = 0; i < recipe["repeats"].get<int>(); ++i) all = join({all, speech});
  return join({all, Samples(recipe["zeros_after"].get<int>())});
}

double largest_difference(Precision precision) {
  const SmartTurn model(make_test_ops(), precision);
  double largest = 0;
  for (const auto& expected : recorded("smart_turn.json")) {
    const double difference = std::abs(model(samples_of(expected)) - expected["probability"].get<double>());
    EXPECT_FALSE(std::isnan(difference));
    largest = std::max(largest, difference);
  }
  fmt::print("Smart Turn: {:.2g}\n", largest);
  return largest;
}

TEST(SmartTurn, IsExactInFloats) { EXPECT_LT(largest_difference(Precision::f32), 1e-3); }

TEST(SmartTurn, IsCloseAtThePrecisionOfAConversation) {
  EXPECT_LT(largest_difference(fine_precision(test_device())), 0.02);
}

}  // namespace
}  // namespace myna::test
