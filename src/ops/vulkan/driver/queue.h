#pragma once

#include <cstring>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "core/arena.h"
#include "ops/vulkan/driver/arguments.h"
#include "ops/vulkan/driver/recordings.h"

namespace myna::vulkan {

// One model's work on a device, in order. Dispatches are only listed until the host waits for a result, by which time a
// whole step is known. Transfers are dispatches too, which read or write staging memory, so they are part of the step.
class Queue {
 public:
  static constexpr std::size_t kStagingBytes = std::size_t{16} << 20;

  explicit Queue(std::shared_ptr<Context> context);
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  ~Queue();

  const Card& card() const { return context_->card(); }

  template <class Arguments>
  void launch(const Kernel& kernel, Grid grid, const Arguments& arguments, Order order = Order::after) {
    static_assert(sizeof arguments <= kArgumentBytes);
    launch_bytes(kernel, grid, std::as_bytes(std::span(&arguments, 1)), order);
  }

  // With a thread for each value.
  template <class Arguments>
  void launch_for_each(const Kernel& kernel, int rows, int columns, const Arguments& arguments,
                       Order order = Order::after) {
    launch(kernel, Grid::folded(divide_up<std::int64_t>(std::int64_t{rows} * columns, kernel.threads)), arguments,
           order);
  }

  // A driver may reset a GPU whose submission takes two seconds. So an op tells of a dispatch before it launches it,
  // and what is listed is submitted first if both would be too much.
  void count_work(int rows, double multiplications_each);

  // How many such items one dispatch may take: at least 1, and no more than a grid's side.
  int most_at_once(double multiplications_each) const;

  // Memory that is dropped is freed only once the work that was listed before has run. It may outlive the queue.
  Memory allocate(std::size_t bytes);  // Zeroed.
  Memory allocate_uninitialized(std::size_t bytes);
  std::size_t free_memory();
  Arena& scratch() { return scratch_; }

  void copy(const void* from, void* to, std::size_t bytes);  // From null come zeros.
  void upload(const void* host, void* device, std::size_t bytes);
  void download(const void* device, void* host, std::size_t bytes);

  // An upload whose bytes `write` puts in place, at most `kStagingBytes` of them.
  void upload(void* device, std::size_t bytes, const std::function<void(std::byte*)>& write);

  // The address of a copy of a record that seldom changes. It is valid for the next dispatch.
  template <class Record>
  Address interned(const Record& record) {
    static_assert(sizeof record <= kArgumentBytes);
    return intern({reinterpret_cast<const char*>(&record), sizeof record});
  }

 private:
  struct Dropped;
  struct Copied {
    std::uintptr_t from, to;
    std::size_t bytes;
  };

  void launch_bytes(const Kernel& kernel, Grid grid, std::span<const std::byte> arguments, Order order);
  void submit();
  void finish();
  Memory own(const Allocation& allocation);
  std::size_t take_staging(std::size_t bytes);
  Address intern(std::string_view bytes);

  std::shared_ptr<Context> context_;
  std::shared_ptr<Dropped> dropped_;
  Recordings recordings_;
  std::vector<Dispatch> listed_;
  std::vector<Copied> overlapping_copies_;  // The last dispatches, if they are copies.
  double listed_work_ = 0;

  // Staging memory has two halves. The host fills one while the device reads the other.
  Allocation staging_;
  Memory staging_owner_;
  std::size_t staging_half_ = 0, staging_used_ = 0;
  std::uint64_t other_halfs_submission_ = 0;

  Memory interned_memory_;
  std::map<std::string, Address, std::less<>> interned_;
  Arena scratch_;
};

// Temporaries of one op, which end with it.
class Scratch {
 public:
  explicit Scratch(Queue& queue) : arena_(queue.scratch()), mark_(arena_.mark()) {}
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { arena_.rewind(mark_); }

  std::byte* bytes(std::size_t count) { return arena_.take(count); }
  Tensor tensor(int rows, int columns) {
    return {reinterpret_cast<float*>(bytes(sizeof(float) * rows * columns)), rows, columns, columns};
  }

 private:
  Arena& arena_;
  Arena::Mark mark_;
};

}  // namespace myna::vulkan
