#include "cli/live_audio.h"

#include <utility>

namespace myna::cli {

LiveAudio::LiveAudio(Source source)
    : source_(std::move(source)), reader_([this](const std::stop_token& abandoned) { read_to_end(abandoned); }) {}

LiveAudio::~LiveAudio() { source_.stop(); }

void LiveAudio::wait() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return !waiting_.samples.empty() || waiting_.ended; });
}

LiveAudio::Arrival LiveAudio::take() {
  const std::scoped_lock lock(mutex_);
  changed_.notify_all();
  return std::exchange(waiting_, {.ended = waiting_.ended});
}

void LiveAudio::read_to_end(const std::stop_token& abandoned) {
  for (bool ended = false; !ended && !abandoned.stop_requested();) {
    std::span<const float> samples;
    std::exception_ptr error;
    try {
      samples = source_.read();
    } catch (...) {
      error = std::current_exception();
    }
    ended = samples.empty();

    std::unique_lock lock(mutex_);
    waiting_.samples.insert(waiting_.samples.end(), samples.begin(), samples.end());
    for (std::string& warning : source_.take_warnings()) waiting_.warnings.push_back(std::move(warning));
    waiting_.ended = ended;
    waiting_.error = error;
    changed_.notify_all();
    changed_.wait(lock, abandoned, [&] { return waiting_.samples.size() < kMaxWaiting; });
  }
}

}  // namespace myna::cli
