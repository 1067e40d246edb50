#include "voice/hearing.h"

#include <algorithm>
#include <utility>

namespace myna::voice {
namespace {

static_assert(EchoCanceller::kFrame == Hearing::kFrame);

}  // namespace

void Hearing::cancel_echo(bool is_wanted) {
  if (!is_wanted) canceller_.reset();
  if (is_wanted && !canceller_) canceller_.emplace();
}

int Hearing::prepare(std::int64_t earliest) {
  if (has_frame()) return 0;
  const std::int64_t before = taken_;
  std::vector<float> samples;
  for (int count = 0; count < kFramesAtOnce && raw_.size() >= kFrame; ++count) {
    std::vector<float> sound(raw_.begin(), raw_.begin() + kFrame);
    raw_.erase(raw_.begin(), raw_.begin() + kFrame);
    const std::int64_t now = taken_ + std::ssize(samples) + kFrame;
    playback_.advance(now);
    if (canceller_) sound = canceller_->clean(sound, now, playback_);

    // The sound ends now, and replaces as much of what came before as it may.
    const std::int64_t may_go_back = std::max<std::int64_t>(0, taken_ - earliest) / kFrame * kFrame;
    const std::int64_t from = std::max(now - std::ssize(sound), taken_ - may_go_back);
    taken_ = std::min(taken_, from);
    samples.resize(from - taken_);
    samples.insert(samples.end(), sound.end() - (now - from), sound.end());
    if (canceller_ && now < playback_.queue_end() + DelayFinder::kLongestDelay) break;  // Keeps it in step.
  }
  if (taken_ < before) vad_state_ = SileroVad::State(vad_.ops());

  for (auto next = samples.begin(); const float speech : vad_(vad_.ops(), vad_state_, samples)) {
    ready_.push_back({{next, next + kFrame}, speech});
    next += kFrame;
  }
  return static_cast<int>(before - taken_);
}

Hearing::Frame Hearing::take_frame() {
  Frame frame = std::move(ready_.front());
  ready_.pop_front();
  taken_ += kFrame;
  return frame;
}

std::vector<float> Hearing::part_of_a_frame() const {
  return is_behind() ? std::vector<float>() : std::vector<float>(raw_.begin(), raw_.end());
}

}  // namespace myna::voice
