#pragma once

#include <cuda_fp16.h>

#include <cstdint>

#include "ops/cuda/kernels/fragments.h"

// All that kernels ask of the hardware. The tests' emulator has a file of the same name in its place.
namespace myna::cuda {

template <class Kernel>
__global__ void __launch_bounds__(Kernel::kThreads) run(const __grid_constant__ Kernel kernel) {
  if constexpr (HasSharedMemory<Kernel>) {
    __shared__ typename Kernel::Shared shared;
    kernel(shared);
  } else {
    kernel();
  }
}

// Threads

__device__ inline int thread_index() { return threadIdx.x; }
__device__ inline int block_x() { return blockIdx.x; }
__device__ inline int block_y() { return blockIdx.y; }
__device__ inline int block_z() { return blockIdx.z; }

__device__ inline void sync_block() { __syncthreads(); }
__device__ inline void sync_warp() { __syncwarp(); }

// Every lane of the warp takes part, here and in the tensor-core functions.
template <class T>
__device__ T shuffle(T value, int from_lane) {
  return __shfl_sync(~0U, value, from_lane);
}

// Between blocks: the writer publishes and then counts, and the reader counts, publishes and loads.
__device__ inline void publish() { __threadfence(); }
__device__ inline int count_up(int* counter) { return atomicAdd(counter, 1); }
__device__ inline float load_published(const float* address) { return __ldcg(address); }

// 16 bytes from global to shared memory. They have arrived once this thread has awaited them.
__device__ inline void start_copy(const void* from, void* to) {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;"
               :
               : "r"(static_cast<std::uint32_t>(__cvta_generic_to_shared(to))), "l"(__cvta_generic_to_global(from))
               : "memory");
#else
  *static_cast<uint4*>(to) = *static_cast<const uint4*>(from);
#endif
}

__device__ inline void await_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" : : : "memory");
#endif
}

// Arithmetic

__device__ inline __half2 as_half2(Halves bits) { return reinterpret_cast<const __half2&>(bits); }
__device__ inline Halves as_bits(__half2 pair) { return reinterpret_cast<const Halves&>(pair); }

__device__ inline Halves narrow(float first, float second) { return as_bits(__floats2half2_rn(first, second)); }
__device__ inline float2 widen(Halves pair) { return __half22float2(as_half2(pair)); }
__device__ inline Halves subtract(Halves a, Halves b) { return as_bits(__hsub2(as_half2(a), as_half2(b))); }

__device__ inline Halves multiply_add(Halves a, Halves b, Halves c) {
  return as_bits(__hfma2(as_half2(a), as_half2(b), as_half2(c)));
}

// Nibble i of `choices`, from 0 to 7, names the byte of `low` and then `high` that becomes byte i.
__device__ inline std::uint32_t pick_bytes(std::uint32_t low, std::uint32_t high, std::uint32_t choices) {
  return __byte_perm(low, high, choices);
}

// Tensor cores

// sums += a b
__device__ inline void multiply_accumulate(const FragmentA& a, const FragmentB& b, FragmentC& sums) {
#if __CUDA_ARCH__ >= 800
  asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
               : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
#else
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
                 : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
                 : "r"(a[2 * half]), "r"(a[2 * half + 1]), "r"(b[half]));
  }
#endif
}

// Four 8 x 8 matrices of F16 from shared memory. Lane 8 m + r gives the address of row r of matrix m. Each lane gets,
// of each matrix or of its transpose, row lane / 4 and the two columns from 2 (lane % 4).
template <bool kTransposed>
__device__ std::array<Halves, 4> load_matrices(const Halves* row) {
  const auto address = static_cast<std::uint32_t>(__cvta_generic_to_shared(row));
  std::array<Halves, 4> pairs;
  if constexpr (kTransposed) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(pairs[0]), "=r"(pairs[1]), "=r"(pairs[2]), "=r"(pairs[3])
                 : "r"(address)
                 : "memory");
  } else {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(pairs[0]), "=r"(pairs[1]), "=r"(pairs[2]), "=r"(pairs[3])
                 : "r"(address)
                 : "memory");
  }
  return pairs;
}

}  // namespace myna::cuda
