#pragma once

#include <chrono>

namespace myna {

// This is longer than the host's work between two ops of a model, so that workers stay awake through a step.
inline constexpr auto kSpinTime = std::chrono::microseconds(300);

// Spins until `done()` or until the time is up. It never yields, which on a busy machine costs a whole time slice.
template <class Condition>
bool spin_until(const Condition& done) {
  constexpr int kPollsPerClockReading = 128;
  std::chrono::steady_clock::time_point deadline;
  for (bool is_first = true;; is_first = false) {
    for (int poll = 0; poll < kPollsPerClockReading; ++poll) {
      if (done()) return true;
#ifdef __x86_64__
      __builtin_ia32_pause();
#elif defined(__aarch64__)
      asm volatile("yield");
#endif
    }
    const auto now = std::chrono::steady_clock::now();
    if (is_first) deadline = now + kSpinTime;
    if (now >= deadline) return false;
  }
}

}  // namespace myna
