#pragma once

#include <functional>
#include <string>

// For benchmarks. It runs `work`, which waits for its results on this thread, with a timestamp after each dispatch. The
// first line of `table` then has the time on the device and the number of dispatches. Each further line has one kernel
// and grid: its share of that time, its dispatches, and the mean time of one, with the barrier before it.
extern "C" [[gnu::visibility("default")]] void myna_vulkan_profile(const std::function<void()>& work,
                                                                   std::string& table);
