#include "core/platform/mapping_guard.h"

#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>

#include <cerrno>
#include <functional>
#include <mutex>

namespace myna {
namespace {

// A signal handler may not take a mutex. It may take this lock, because no thread reads a mapping while it holds the
// lock, and so a fault never interrupts the holder.
class SpinLock {
 public:
  void lock() {
    while (is_held_.test_and_set(std::memory_order_acquire)) sched_yield();
  }
  void unlock() { is_held_.clear(std::memory_order_release); }

 private:
  std::atomic_flag is_held_;
};

constinit SpinLock guards_lock;
constinit MappingGuard* first_guard = nullptr;
constinit struct sigaction host_action{};  // What SIGBUS did before. All zeros means the default action.

bool is_handled_by(void (*handler)(int, siginfo_t*, void*)) {
  struct sigaction current{};
  sigaction(SIGBUS, nullptr, &current);
  return current.sa_sigaction == handler;
}

void pass_to_host(int signal, siginfo_t* details, void* context) {
  const bool was_sent = details->si_code <= 0;  // By kill or raise. Unlike a fault, it can be ignored.
  if (host_action.sa_handler == SIG_IGN && was_sent) return;
  if (host_action.sa_handler == SIG_DFL || host_action.sa_handler == SIG_IGN) {
    std::signal(signal, SIG_DFL);
    std::raise(signal);
  } else if ((host_action.sa_flags & SA_SIGINFO) != 0) {
    host_action.sa_sigaction(signal, details, context);
  } else {
    host_action.sa_handler(signal);
  }
}

}  // namespace

MappingGuard::MappingGuard(std::span<const std::byte> mapping) : mapping_(mapping) {
  cover_this_thread();
  const std::scoped_lock lock(guards_lock);
  next_ = first_guard;
  first_guard = this;
  if (is_handled_by(handle_fault)) return;
  struct sigaction action{};
  action.sa_sigaction = handle_fault;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;  // Go's runtime requires every handler to use the alternate stack.
  sigaction(SIGBUS, &action, &host_action);
}

MappingGuard::~MappingGuard() {
  const std::scoped_lock lock(guards_lock);
  MappingGuard** link = &first_guard;
  while (*link != this) link = &(*link)->next_;
  *link = next_;
  if (first_guard != nullptr || !is_handled_by(handle_fault)) return;  // A handler that the host has set since stays.
  sigaction(SIGBUS, &host_action, nullptr);
  host_action = {};
}

void MappingGuard::cover_this_thread() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGBUS);
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
}

void MappingGuard::handle_fault(int signal, siginfo_t* details, void* context) {
  const int interrupted_errno = errno;
  bool is_absorbed = false;
  if (details->si_code == BUS_ADRERR) {
    const std::scoped_lock lock(guards_lock);
    for (MappingGuard* guard = first_guard; guard != nullptr && !is_absorbed; guard = guard->next_) {
      is_absorbed = guard->absorb_fault_at(static_cast<const std::byte*>(details->si_addr));
    }
  }
  if (!is_absorbed) pass_to_host(signal, details, context);
  errno = interrupted_errno;
}

// The zeros take no memory, since all their pages are the system's one page of zeros.
bool MappingGuard::absorb_fault_at(const std::byte* address) {
  const std::less is_before;
  if (is_before(address, mapping_.data()) || !is_before(address, mapping_.data() + mapping_.size())) return false;
  has_faulted_ = true;
  return mmap(const_cast<std::byte*>(mapping_.data()), mapping_.size(), PROT_READ,
              MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED;
}

}  // namespace myna
