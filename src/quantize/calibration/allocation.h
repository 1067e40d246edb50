#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace myna {

struct SizedLoss {
  std::int64_t bytes = 0;
  double loss = 0;
};

// One choice from each menu, by index, with little loss in all and at most `bytes`. From the smallest of each, it takes
// the change that saves the most loss for its bytes until none fits. If the smallest do not fit, they are the result.
std::vector<int> allocate_bytes(std::span<const std::vector<SizedLoss>> menus, std::int64_t bytes);

}  // namespace myna
