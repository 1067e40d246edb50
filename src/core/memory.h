#pragma once

#include <concepts>
#include <cstddef>
#include <memory>

namespace myna {

// Owns bytes on the host or on a device.
using Memory = std::shared_ptr<std::byte>;

inline constexpr std::size_t kCacheLine = 64;
inline constexpr std::size_t kHugePage = std::size_t{2} << 20;

// Zeroed and aligned to a cache line. A large block becomes resident only as it is touched.
Memory allocate_host(std::size_t bytes);

// What this process could still take without swapping or passing its cgroup's limit.
std::size_t free_host_memory();

template <std::integral T>
constexpr T divide_up(T value, T divisor) {
  return (value + divisor - 1) / divisor;
}

template <std::integral T>
constexpr T round_up(T value, T multiple) {
  return divide_up(value, multiple) * multiple;
}

}  // namespace myna
