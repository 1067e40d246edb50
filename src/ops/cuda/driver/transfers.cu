#include "ops/cuda/driver/transfers.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>

#include "ops/cuda/kernels/kernel.cuh"

namespace myna::cuda {
namespace {

constexpr std::size_t kPinnedBytes = std::size_t{8} << 20;
constexpr std::size_t kLargestPinnedCopy = std::size_t{2} << 20;

struct CopyWords {
  static constexpr int kThreads = 256;

  __device__ void operator()() const {
    for (int i = block_x() * kThreads + thread_index(); i < count; i += blocks * kThreads) to[i] = from[i];
  }

  const std::uint32_t* from;
  std::uint32_t* to;
  int count, blocks;
};

void copy_words(Queue& queue, const void* from, void* to, std::size_t bytes) {
  // The grid seldom changes as a table grows, so neither does the step's graph.
  const auto blocks = static_cast<int>(std::min<std::size_t>(std::bit_ceil(bytes / 4096 + 1), 64));
  launch(queue, {blocks},
         CopyWords{static_cast<const std::uint32_t*>(from), static_cast<std::uint32_t*>(to),
                   static_cast<int>(bytes / sizeof(std::uint32_t)), blocks});
}

bool suits_a_kernel(const void* device, std::size_t bytes) {
  return bytes <= kLargestPinnedCopy && (reinterpret_cast<std::uintptr_t>(device) | bytes) % sizeof(std::uint32_t) == 0;
}

}  // namespace

Transfers::Transfers(Queue& queue) : queue_(queue) {
  void* pinned = nullptr;
  check(cudaHostAlloc(&pinned, kPinnedBytes, cudaHostAllocPortable | cudaHostAllocMapped));
  pinned_.reset(static_cast<std::byte*>(pinned));
}

void Transfers::upload(const void* host, void* device, std::size_t bytes) {
  if (bytes == 0) return;
  if (!suits_a_kernel(device, bytes)) return copy_directly(host, device, bytes, cudaMemcpyHostToDevice);
  copy_words(queue_, std::memcpy(take_pinned(bytes), host, bytes), device, bytes);
}

void Transfers::download(const void* device, void* host, std::size_t bytes) {
  if (bytes == 0) return;
  if (!suits_a_kernel(device, bytes)) return copy_directly(device, host, bytes, cudaMemcpyDeviceToHost);
  std::byte* pinned = take_pinned(bytes);
  copy_words(queue_, device, pinned, bytes);
  finish();
  std::memcpy(host, pinned, bytes);
}

std::byte* Transfers::take_pinned(std::size_t bytes) {
  if (used_ + bytes > kPinnedBytes) finish();
  return pinned_.get() + std::exchange(used_, used_ + round_up(bytes, kCacheLine));
}

void Transfers::copy_directly(const void* from, void* to, std::size_t bytes, cudaMemcpyKind direction) {
  finish();
  check(cudaMemcpyAsync(to, from, bytes, direction, queue_.submit()));
  finish();
}

void Transfers::finish() {
  queue_.finish();
  used_ = 0;
}

}  // namespace myna::cuda
