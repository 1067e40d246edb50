#pragma once

#include <algorithm>
#include <span>

#include "core/memory.h"
#include "core/thread_pool.h"

namespace myna {

// Makes a block from `allocate_host` resident just ahead of its use, which must go from its start to its end.
//
// The system clears a huge page when it is first touched, which takes as long as hundreds of tasks. Left to the ops,
// that falls on one task at a time while all other threads wait, so here each thread takes a page at once.
class Prefaulter {
 public:
  Prefaulter() = default;
  explicit Prefaulter(std::span<std::byte> block) : block_(block) {}

  // Call this before the block's first `bytes` are written.
  void reach(const ThreadPool& threads, std::size_t bytes) {
    if (bytes <= touched_) return;
    const std::size_t needed = divide_up(bytes - touched_, kHugePage);
    // It runs no further ahead than it has come, so a small model stays small on many threads.
    const std::size_t wanted = std::min(round_up<std::size_t>(needed, threads.size()), needed + touched_ / kHugePage);
    const std::size_t pages = std::min(wanted, divide_up(block_.size() - touched_, kHugePage));
    threads.for_each(static_cast<int>(pages),
                     [this](int page, int /*thread*/) { block_[touched_ + page * kHugePage] = {}; });
    touched_ += pages * kHugePage;
  }

 private:
  std::span<std::byte> block_;
  std::size_t touched_ = 0;
};

}  // namespace myna
