#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>
#include <vector>

namespace myna::test {

// Runs `myna`, offline, at a terminal of its own.
class PseudoTerminal {
 public:
  explicit PseudoTerminal(std::vector<std::string> arguments);
  PseudoTerminal(const PseudoTerminal&) = delete;
  PseudoTerminal& operator=(const PseudoTerminal&) = delete;
  ~PseudoTerminal();

  void type(std::string_view keys) const;

  // What has been shown since the last call, through `text`. Throws if that does not appear.
  std::string read_through(std::string_view text);

  int wait_for_exit();  // The status, as a shell gives it.

 private:
  bool read_more(std::string_view awaited);

  int terminal_ = -1;
  pid_t child_ = 0;
  std::string unread_;
};

}  // namespace myna::test
