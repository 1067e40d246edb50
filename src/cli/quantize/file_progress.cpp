#include "cli/quantize/file_progress.h"

#include <atomic>
#include <optional>

#include "cli/signals.h"
#include "cli/terminal.h"
#include "core/error.h"

namespace myna::cli {

void write_with_progress(const std::function<void(const ShowProgress&)>& write) {
  std::atomic<bool> is_interrupted = false;
  std::optional<InterruptScope> scope;
  try {
    write([&](std::string_view label, double fraction, std::string_view detail) {
      if (!scope) scope.emplace([&] { is_interrupted = true; });
      require(!is_interrupted, "interrupted");
      show_progress(label, fraction, detail);
    });
  } catch (const Error&) {
    if (!is_interrupted) throw;
  }
  end_if_interrupted();
  clear_status();
}

}  // namespace myna::cli
