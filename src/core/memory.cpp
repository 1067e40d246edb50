#include "core/memory.h"

#include <fmt/format.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <new>

#include "core/out_of_memory.h"
#include "core/platform/cgroup.h"
#include "core/platform/virtual_memory.h"

namespace myna {
namespace {

// Huge pages save page faults while the block is filled, and TLB misses while it is read.
Memory allocate_huge_pages(std::size_t bytes) {
  constexpr std::size_t kTooMuch = std::size_t{1} << 62;  // Rounding up more could wrap round.
  const std::size_t mapped = round_up(std::min(bytes, kTooMuch), kHugePage) + kHugePage;
  void* base = map_huge_pages(mapped);
  if (base == nullptr) throw OutOfMemory(fmt::format("could not reserve {} MB", bytes >> 20));
  const auto address = reinterpret_cast<std::uintptr_t>(base);
  return {static_cast<std::byte*>(base) + (round_up(address, kHugePage) - address),
          [base, mapped](std::byte*) { munmap(base, mapped); }};
}

}  // namespace

std::size_t free_host_memory() { return std::min(free_system_memory(), read_cgroup_limits().free_bytes); }

Memory allocate_host(std::size_t bytes) {
  if (bytes >= kHugePage) return allocate_huge_pages(bytes);
  void* block = ::operator new(bytes, std::align_val_t{kCacheLine});
  std::memset(block, 0, bytes);
  return {static_cast<std::byte*>(block),
          [](std::byte* owned) { ::operator delete(owned, std::align_val_t{kCacheLine}); }};
}

}  // namespace myna
