#include "cli/signals.h"

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <utility>

#include "cli/terminal.h"

namespace myna::cli {
namespace {

std::atomic<const std::function<void()>*> next_action = nullptr;
std::atomic<int> caught_signal = 0;

void on_interrupt(int signal) {
  const std::function<void()>* action = next_action.exchange(nullptr);
  if (action == nullptr) end_by_signal(signal);
  caught_signal = signal;
  (*action)();
}

}  // namespace

void handle_interrupts() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    // One that is ignored stays so, as `nohup` intends.
    if (std::signal(signal, on_interrupt) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
}

void end_by_signal(int signal) {
  clear_status();
  std::signal(signal, SIG_DFL);
  sigset_t blocked;
  sigfillset(&blocked);
  pthread_sigmask(SIG_UNBLOCK, &blocked, nullptr);
  std::raise(signal);
  std::_Exit(128 + signal);  // A container's first process is immune to its own signals.
}

InterruptScope::InterruptScope(std::function<void()> action) : action_(std::move(action)) {
  caught_signal = 0;
  next_action = &action_;
}

InterruptScope::~InterruptScope() { next_action = nullptr; }

CtrlC::CtrlC()
    : scope_([this] {
        if (caught_signal != SIGINT) end_by_signal(caught_signal);
        was_pressed_ = true;
      }) {}

void end_if_interrupted() {
  if (caught_signal != 0) end_by_signal(caught_signal);
}

void without_interruption(const std::function<void()>& work) {
  {
    const InterruptScope scope([] {});
    work();
  }
  end_if_interrupted();
}

}  // namespace myna::cli
