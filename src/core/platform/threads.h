#pragma once

#include <semaphore.h>
#include <unistd.h>

// Everything here is inline, because the Python module uses it and links none of the engine's layers.
namespace myna {

// Whether the calling thread is the one with which the process started, or the one that forked it.
inline bool is_main_thread() { return gettid() == getpid(); }

// A semaphore that, unlike C++'s, may be released inside a signal handler. Its count starts at zero.
class SignalSafeSemaphore {
 public:
  SignalSafeSemaphore() { sem_init(&semaphore_, 0, 0); }
  SignalSafeSemaphore(const SignalSafeSemaphore&) = delete;
  SignalSafeSemaphore& operator=(const SignalSafeSemaphore&) = delete;
  ~SignalSafeSemaphore() { sem_destroy(&semaphore_); }

  void release() { sem_post(&semaphore_); }

  void acquire() {
    while (sem_wait(&semaphore_) != 0) continue;  // A signal interrupts the wait.
  }

 private:
  sem_t semaphore_{};
};

}  // namespace myna
