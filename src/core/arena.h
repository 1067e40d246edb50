#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <utility>
#include <vector>

#include "core/memory.h"

namespace myna {

// A stack of temporaries. It keeps its blocks, so work that repeats allocates only the first time.
class Arena {
 public:
  struct Mark {
    std::size_t block = 0;
    std::size_t used = 0;
  };

  explicit Arena(std::function<Memory(std::size_t)> allocate) : allocate_(std::move(allocate)) {}

  std::byte* take(std::size_t bytes) {
    bytes = round_up(bytes, kCacheLine);
    while (top_.block < blocks_.size() && top_.used + bytes > blocks_[top_.block].size) top_ = {top_.block + 1, 0};
    if (top_.block == blocks_.size()) {
      const std::size_t size = std::max(2 * bytes, kSmallestBlock);  // Doubling keeps the blocks few.
      blocks_.push_back({allocate_(size), size});
    }
    return blocks_[top_.block].memory.get() + std::exchange(top_.used, top_.used + bytes);
  }

  Mark mark() const { return top_; }
  void rewind(Mark mark) { top_ = mark; }

 private:
  static constexpr std::size_t kSmallestBlock = std::size_t{128} << 20;

  struct Block {
    Memory memory;
    std::size_t size;
  };

  std::function<Memory(std::size_t)> allocate_;
  std::vector<Block> blocks_;
  Mark top_;
};

}  // namespace myna
