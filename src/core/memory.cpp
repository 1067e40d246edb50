#include "core/memory.h"

#include <fmt/format.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <new>

#include "core/cgroup.h"
#include "core/named_number.h"
#include "core/out_of_memory.h"

namespace myna {
namespace {

constexpr std::size_t kHugePage = std::size_t{2} << 20;

// Huge pages spare the faults of filling the block and the address look-ups of streaming through it.
Memory map_huge_pages(std::size_t bytes) {
  constexpr std::size_t kTooMuch = std::size_t{1} << 62;  // Rounding up more could wrap round.
  const std::size_t mapped = round_up(std::min(bytes, kTooMuch), kHugePage) + kHugePage;
  void* base = mmap(nullptr, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (base == MAP_FAILED) throw OutOfMemory(fmt::format("could not reserve {} MB", bytes >> 20));
  madvise(base, mapped, MADV_HUGEPAGE);
  const auto address = reinterpret_cast<std::uintptr_t>(base);
  return {static_cast<std::byte*>(base) + (round_up(address, kHugePage) - address),
          [base, mapped](std::byte*) { munmap(base, mapped); }};
}

}  // namespace

std::size_t free_host_memory() {
  const std::size_t kilobytes = read_named_number("/proc/meminfo", "MemAvailable:").value_or(4 << 20);
  return std::min(kilobytes << 10, read_cgroup_limits().free_bytes);
}

Memory allocate_host(std::size_t bytes) {
  if (bytes >= kHugePage) return map_huge_pages(bytes);
  void* block = ::operator new(bytes, std::align_val_t{kCacheLine});
  std::memset(block, 0, bytes);
  return {static_cast<std::byte*>(block),
          [](std::byte* owned) { ::operator delete(owned, std::align_val_t{kCacheLine}); }};
}

}  // namespace myna
