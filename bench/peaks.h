#pragma once

#include <benchmark/benchmark.h>

#include <cstdint>

namespace myna::bench {

// What bounds a kernel.
enum class Limit : std::uint8_t { floats, bytes, memory };

// Reports the `rate` of `work` an iteration, and its `share` of what all threads can do at best.
void report(benchmark::State& state, Limit limit, double work);

}  // namespace myna::bench
