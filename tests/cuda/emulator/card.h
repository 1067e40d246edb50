#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <mutex>
#include <vector>

namespace myna::cuda::emulator {

// One GPU with one stream. Work runs as late as it may, and only then can its memory be touched: a host that reads a
// device pointer, or reuses pinned memory too soon, is caught. A guard page follows each allocation.
class Card {
 public:
  static Card& instance();
  static std::size_t memory();  // MYNA_EMULATED_MEGABYTES, or 4 GB.

  std::size_t free_memory();
  void* allocate(std::size_t bytes);  // Null if there is no room.
  void free_later(void* address);

  void enqueue(std::function<void()> work);
  void synchronize();

 private:
  struct Mapping {
    std::byte* start;
    std::size_t bytes;  // Without the guard.
  };

  void protect(int access);

  std::recursive_mutex mutex_;
  std::map<void*, Mapping> mappings_;
  std::size_t used_ = 0;
  std::vector<std::function<void()>> waiting_;
};

}  // namespace myna::cuda::emulator
