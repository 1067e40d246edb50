#pragma once

#include <atomic>
#include <functional>

namespace myna::cli {

// From now on Ctrl-C, SIGTERM and SIGHUP clear the status line before they end the program.
void handle_interrupts();

// Ends the program as the signal would have, so that a shell can tell why.
[[noreturn]] void end_by_signal(int signal);

// While one exists, the first interrupt calls `action` instead, inside the handler. A second still ends the program.
class InterruptScope {
 public:
  explicit InterruptScope(std::function<void()> action);
  InterruptScope(const InterruptScope&) = delete;
  InterruptScope& operator=(const InterruptScope&) = delete;
  ~InterruptScope();

 private:
  std::function<void()> action_;
};

// While one exists, a first Ctrl-C is only noted. Any other interrupt ends the program as usual.
class CtrlC {
 public:
  CtrlC();

  bool was_pressed() const { return was_pressed_; }

 private:
  std::atomic<bool> was_pressed_ = false;
  InterruptScope scope_;
};

// Ends the program if the latest InterruptScope has caught an interrupt.
void end_if_interrupted();

// An interrupt during `work` takes effect after it.
void without_interruption(const std::function<void()>& work);

}  // namespace myna::cli
