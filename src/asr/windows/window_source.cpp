#include "asr/windows/window_source.h"

#include <algorithm>

#include "asr/windows/leveller.h"

namespace myna {

void SpeechWindows::fill(WindowQueue& queue) {
  for (Window& window : packer_.take_windows()) {
    level_speech(window);
    queue.add(std::move(window));
  }
}

void SequentialWindows::fill(WindowQueue& queue) {
  constexpr int kShortestWindow = to_samples(0.1);
  if (current_) {
    if (!current_->done()) return;
    samples_.erase(samples_.begin(), samples_.begin() + current_->consumed());
    first_sample_ += std::exchange(current_, nullptr)->consumed();
  }
  const auto length = static_cast<int>(std::min<std::ptrdiff_t>(capacity_, std::ssize(samples_)));
  if (length < (finished_ ? kShortestWindow : capacity_)) return;
  current_ = queue.add({{samples_.begin(), samples_.begin() + length}, {{{0, length}, first_sample_}}});
}

}  // namespace myna
