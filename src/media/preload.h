#pragma once

#include <future>

namespace myna {

// Loads FFmpeg's libraries on another thread, to overlap that with other work. Dropping the result waits for it.
// A failure is left for the first reader to report.
[[nodiscard]] std::future<void> preload_ffmpeg();

}  // namespace myna
