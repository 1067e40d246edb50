#pragma once

#include <vector_types.h>

#include <bit>
#include <cstring>
#include <functional>

#include "ops/cuda/kernels/fragments.h"
#include "threads.h"

// The hardware as the PTX manual describes it, in plain C++. It takes the place of the file of this name in src.
namespace myna::cuda {

// Takes a copy of a kernel's argument, as a launch does, and returns what runs one block.
using KernelEntry = std::function<void()>(const void* argument, int threads);

template <class Kernel>
std::function<void()> run(const void* argument, int threads) {
  static_assert(Kernel::kThreads <= 1024);
  return [kernel = *static_cast<const Kernel*>(argument), threads] {
    if constexpr (HasSharedMemory<Kernel>) {
      static_assert(sizeof(typename Kernel::Shared) <= 48 << 10);
      typename Kernel::Shared shared;
      std::memset(static_cast<void*>(&shared), 0xFF, sizeof shared);  // NaN in both floating-point types.
      emulator::run_block(threads, [&] { kernel(shared); });
    } else {
      emulator::run_block(threads, [&] { kernel(); });
    }
  };
}

inline int thread_index() { return emulator::position.thread; }
inline int block_x() { return emulator::position.block[0]; }
inline int block_y() { return emulator::position.block[1]; }
inline int block_z() { return emulator::position.block[2]; }

inline void sync_block() { emulator::wait_for_block(); }
inline void sync_warp() { emulator::wait_for_warp(); }

template <class T>
T shuffle(T value, int from_lane) {
  emulator::Offer own{};
  std::memcpy(own.data(), &value, sizeof value);
  std::memcpy(&value, emulator::exchange(own)[from_lane % kLanes].data(), sizeof value);
  return value;
}

inline void publish() {}
inline int count_up(int* counter) { return (*counter)++; }
inline float load_published(const float* address) { return *address; }
inline void start_copy(const void* from, void* to) { emulator::defer_copy(from, to); }
inline void await_copies() { emulator::make_deferred_copies(); }

Halves narrow(float first, float second);
float2 widen(Halves pair);
Halves subtract(Halves a, Halves b);
Halves multiply_add(Halves a, Halves b, Halves c);
std::uint32_t pick_bytes(std::uint32_t low, std::uint32_t high, std::uint32_t choices);
void multiply_accumulate(const FragmentA& a, const FragmentB& b, FragmentC& sums);

template <bool kTransposed>
std::array<Halves, 4> load_matrices(const Halves* row);

}  // namespace myna::cuda
