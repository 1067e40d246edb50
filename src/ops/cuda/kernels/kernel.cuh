#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <optional>
#include <type_traits>

#include "ops/cuda/driver/queue.h"
#include "ops/cuda/kernels/intrinsics.cuh"

// A kernel is a struct of its arguments, with the size of its blocks in kThreads and its body in operator(). If it
// declares a type Shared, the body is given one of those in shared memory. If it declares kHasSharedTail, the
// launch adds `tail_bytes` after that. kResidentBlocks asks that a multiprocessor have registers for so many blocks.
namespace myna::cuda {

inline constexpr float kLog2E = 1.44269504F;  // Turns an exponent of e into one for fast_exp2.

template <class Kernel>
void launch(Queue& queue, Grid grid, Kernel kernel, int tail_bytes = 0) {
  static_assert(std::is_trivially_copyable_v<Kernel> && sizeof(Kernel) <= sizeof(Launch::argument));
  if (grid.x == 0 || grid.y == 0 || grid.z == 0) return;
#if __has_builtin(__builtin_clear_padding)
  __builtin_clear_padding(&kernel);  // Or a graph would be patched for bytes that mean nothing.
#endif
  Launch call{reinterpret_cast<const void*>(&run<Kernel>), grid, Kernel::kThreads};
  if constexpr (HasDynamicSharedMemory<Kernel>) call.shared_bytes = sizeof(typename Kernel::Shared);
  if constexpr (requires { Kernel::kHasSharedTail; }) call.shared_bytes += Kernel::kHasSharedTail ? tail_bytes : 0;
  std::memcpy(call.argument.data(), &kernel, sizeof kernel);
  queue.record(call);
}

// The latest launch, if it has not started and is of this kernel. The caller may replace it with one that does more.
template <class Kernel>
std::optional<Kernel> last_recorded(const Queue& queue) {
  const Launch* last = queue.last_recorded();
  if (last == nullptr || last->kernel != reinterpret_cast<const void*>(&run<Kernel>)) return std::nullopt;
  Kernel kernel;
  std::memcpy(&kernel, last->argument.data(), sizeof kernel);
  return kernel;
}

__device__ inline int lane_index() { return thread_index() % kLanes; }
__device__ inline int warp_index() { return thread_index() / kLanes; }

// The g and the t of fragments.h.
__device__ inline int quad_index() { return lane_index() / 4; }
__device__ inline int index_in_quad() { return lane_index() % 4; }

template <int kSize, class T>
__device__ Vector<T, kSize> load_vector(const T* address) {
  return *reinterpret_cast<const Vector<T, kSize>*>(address);
}

template <class T, int kSize>
__device__ void store_vector(const Vector<T, kSize>& values, T* address) {
  *reinterpret_cast<Vector<T, kSize>*>(address) = values;
}

// Whether this is the last of `blocks` blocks to get here. That one may read, with load_published, what the others
// wrote before. The counter starts as zero and is left so.
__device__ inline bool arrives_last(int* counter, int blocks) {
  sync_block();
  bool last = false;
  if (thread_index() == 0) {
    publish();
    last = count_up(counter) == blocks - 1;
    if (last) *counter = 0;
    publish();
  }
  return sync_block_any(last);
}

// Values beyond F16's range become its largest.
__device__ inline Halves narrow_saturating(float first, float second) {
  return narrow(std::clamp(first, -65504.0F, 65504.0F), std::clamp(second, -65504.0F, 65504.0F));
}

// The last of `sequences` that starts at or before `row`. They are in the order of their rows.
template <class Sequence>
__device__ Sequence sequence_of(Table<const Sequence> sequences, int row) {
  int first = 0;
  for (int count = sequences.size; count > 1; count -= count / 2) {
    if (sequences[first + count / 2].first_row <= row) first += count / 2;
  }
  return sequences[first];
}

}  // namespace myna::cuda
