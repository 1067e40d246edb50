#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>
#include <span>
#include <vector>

namespace myna::test {

inline std::vector<float> random_floats(std::mt19937& random, std::size_t count, float deviation = 1) {
  std::normal_distribution<float> normal(0, deviation);
  std::vector<float> values(count);
  for (float& value : values) value = normal(random);
  return values;
}

inline int random_int(std::mt19937& random, int least, int most) {
  return std::uniform_int_distribution(least, most)(random);
}

// The length of the difference over the length of `expected`. NaN, or a different size, fails any comparison.
inline double relative_error(std::span<const float> actual, std::span<const float> expected) {
  if (actual.size() != expected.size()) return std::numeric_limits<double>::quiet_NaN();
  double difference = 0;
  double length = 1e-30;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    difference += std::pow(actual[i] - expected[i], 2);
    length += std::pow(expected[i], 2);
  }
  return std::sqrt(difference / length);
}

inline double largest_error(std::span<const float> actual, std::span<const float> expected) {
  if (std::isnan(relative_error(actual, expected))) return std::numeric_limits<double>::quiet_NaN();
  double largest = 0;
  for (std::size_t i = 0; i < actual.size(); ++i)
    largest = std::max<double>(largest, std::abs(actual[i] - expected[i]));
  return largest;
}

}  // namespace myna::test
