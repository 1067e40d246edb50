#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

namespace myna::test {

// Evenly spread values that tests/oracles/formula.py computes too, so that none need be stored.
inline std::vector<float> formula_values(std::string_view name, double centre, double spread, std::size_t count) {
  std::uint32_t seed = 0;
  for (const unsigned char byte : name) seed = seed * 31 + byte;
  std::vector<float> values(count);
  for (std::uint32_t i = 0; i < count; ++i) {
    std::uint32_t bits = i * 0x9E3779B1 + seed;
    for (int round = 0; round < 2; ++round) bits = (bits ^ (bits >> 16)) * 0x45D9F3B;
    values[i] = static_cast<float>(centre + spread * (bits / 0x1p31 - 1));
  }
  return values;
}

}  // namespace myna::test
