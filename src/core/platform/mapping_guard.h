#pragma once

#include <atomic>
#include <csignal>
#include <cstddef>
#include <span>

namespace myna {

// Reading a mapped page that its file no longer has, or that the disk cannot deliver, raises SIGBUS. While a guard
// exists, such a fault in its mapping turns the whole mapping into zeros instead, and the reading thread goes on.
//
// The signal's handler is installed only while there are guards. Any other SIGBUS goes to the handler that the host
// program had installed before, or ends the process as usual.
class MappingGuard {
 public:
  explicit MappingGuard(std::span<const std::byte> mapping);  // A whole read-only mapping, which outlives the guard.
  MappingGuard(const MappingGuard&) = delete;
  MappingGuard& operator=(const MappingGuard&) = delete;
  ~MappingGuard();

  bool has_faulted() const { return has_faulted_; }

  // A fault on a thread that blocks SIGBUS ends the process without calling any handler. The constructor unblocks it
  // on its own thread, and threads that may inherit a host program's signal mask call this.
  static void cover_this_thread();

 private:
  static void handle_fault(int signal, siginfo_t* details, void* context);
  bool absorb_fault_at(const std::byte* address);

  std::span<const std::byte> mapping_;
  std::atomic<bool> has_faulted_ = false;
  MappingGuard* next_ = nullptr;  // All guards form a list, which the handler can walk without allocating.
};

}  // namespace myna
