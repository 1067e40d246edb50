#pragma once

#include <cstddef>

namespace myna {

// A fuzzer gets a twentieth of a limit on work. It then tries more inputs, and work that nothing counts stands out.
constexpr std::size_t work_limit(std::size_t steps) {
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
  return steps / 20;
#else
  return steps;
#endif
}

}  // namespace myna
