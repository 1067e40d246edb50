#include "cli/speech/speaking_progress.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <string>

#include "cli/terminal.h"

namespace myna::cli {
namespace {

std::string clock_of(double seconds) {
  const auto whole = static_cast<std::int64_t>(std::max(seconds, 0.0));
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

}  // namespace

void SpeakingProgress::show(double fraction, double seconds_of_sound) const {
  constexpr double kSecondsBeforeGuess = 2;
  const double elapsed = std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  std::string detail = clock_of(seconds_of_sound);
  if (elapsed > kSecondsBeforeGuess && fraction > done_before_) {
    detail += fmt::format(" spoken, {} left", clock_of(elapsed * (1 - fraction) / (fraction - done_before_)));
  }
  show_progress("Speaking", fraction, detail);
}

}  // namespace myna::cli
