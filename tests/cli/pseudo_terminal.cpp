#include "pseudo_terminal.h"

#include <poll.h>
#include <pty.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <utility>

#include "core/error.h"

namespace myna::test {

PseudoTerminal::PseudoTerminal(std::vector<std::string> arguments) {
  const std::string program = MYNA_PROGRAM_DIR "/myna";
  arguments.insert(arguments.begin(),
                   {"env", "--default-signal", "TERM=xterm", "LC_ALL=C", "HF_HUB_OFFLINE=1", program});
  std::vector<char*> argv(arguments.size() + 1);
  for (std::size_t i = 0; i < arguments.size(); ++i) argv[i] = arguments[i].data();
  const winsize size{.ws_row = 24, .ws_col = 200};
  child_ = forkpty(&terminal_, nullptr, nullptr, &size);
  require(child_ >= 0, "cannot open a pseudo-terminal");
  if (child_ > 0) return;
  execvp(argv[0], argv.data());
  std::_Exit(127);
}

PseudoTerminal::~PseudoTerminal() {
  if (child_ > 0) {
    kill(child_, SIGKILL);
    waitpid(child_, nullptr, 0);
  }
  close(terminal_);
}

void PseudoTerminal::type(std::string_view keys) const {
  require(write(terminal_, keys.data(), keys.size()) == std::ssize(keys), "cannot type");
}

std::string PseudoTerminal::read_through(std::string_view text) {
  while (unread_.find(text) == std::string::npos)
    require(read_more(text), R"(expected "{}", found "{}")", text, unread_);
  std::string shown = unread_.substr(0, unread_.find(text) + text.size());
  unread_.erase(0, shown.size());
  return shown;
}

int PseudoTerminal::wait_for_exit() {
  while (read_more("its exit")) continue;
  int status = 0;
  waitpid(std::exchange(child_, 0), &status, 0);
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

// False once the program has ended.
bool PseudoTerminal::read_more(std::string_view awaited) {
  constexpr int kPatienceMilliseconds = 120'000;
  pollfd ready{.fd = terminal_, .events = POLLIN};
  require(poll(&ready, 1, kPatienceMilliseconds) == 1, R"(expected "{}", but the program is silent after "{}")",
          awaited, unread_);
  std::array<char, 4096> chunk{};
  const ssize_t count = read(terminal_, chunk.data(), chunk.size());
  if (count > 0) unread_.append(chunk.data(), count);
  return count > 0;
}

}  // namespace myna::test
