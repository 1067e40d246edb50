#include "cli/quantize/file_progress.h"

#include <atomic>

#include "cli/signals.h"
#include "cli/terminal.h"
#include "core/error.h"

namespace myna::cli {

void write_with_progress(std::string_view label, const std::function<void(const ShowProgress&)>& write) {
  std::atomic<bool> is_interrupted = false;
  const InterruptScope scope([&] { is_interrupted = true; });
  try {
    write([&](double fraction, std::string_view detail) {
      require(!is_interrupted, "interrupted");
      show_progress(label, fraction, detail);
    });
  } catch (const Error&) {
    if (!is_interrupted) throw;
  }
  end_if_interrupted();
  clear_status();
}

WrittenModel write_model_with_progress(std::string_view label, const SourceModel& model, const TensorTypes& types,
                                       const std::filesystem::path& path, int threads, WriteOptions options) {
  ThreadPool pool(threads);
  WrittenModel written;
  write_with_progress(label, [&](const ShowProgress& show) {
    options.on_progress = show;
    written = write_model(model, types, path, pool, options);
  });
  return written;
}

}  // namespace myna::cli
