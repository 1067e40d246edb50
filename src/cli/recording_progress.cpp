#include "cli/recording_progress.h"

#include <fmt/format.h>

#include "asr/output/fields.h"
#include "cli/terminal.h"

namespace myna::cli {

void RecordingProgress::show(double seconds_done, std::optional<double> fraction) const {
  constexpr double kLeastForEstimate = 0.03;
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start_;
  std::string detail = whole_seconds(seconds_done);
  if (fraction > kLeastForEstimate && fraction < 1) {
    detail += fmt::format(", {} left", whole_seconds(elapsed.count() * (1 / *fraction - 1)));
  }
  show_progress(label_, fraction, detail);
}

}  // namespace myna::cli
