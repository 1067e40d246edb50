#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <vector>

#include "asr/vad/silero.h"
#include "voice/echo/canceller.h"

namespace myna::voice {

// Turns the microphone's sound into frames without the replies' echo, each with its probability of speech. Times count
// samples.
class Hearing {
 public:
  static constexpr int kFrame = SileroVad::kFrameSamples;
  static constexpr int kFramesAtOnce = 32;  // About a second.

  struct Frame {
    std::vector<float> samples;
    float speech = 0;
  };

  explicit Hearing(const SileroVad& vad) : vad_(vad), vad_state_(vad.ops()) {}

  void cancel_echo(bool is_wanted);
  std::optional<std::int64_t> echo_delay() const { return canceller_ ? canceller_->delay() : std::nullopt; }
  bool expects_echo() const { return canceller_ && canceller_->expects_echo(); }
  Playback& playback() { return playback_; }
  const Playback& playback() const { return playback_; }

  void push(std::span<const float> samples) { raw_.insert(raw_.end(), samples.begin(), samples.end()); }
  bool is_behind() const { return !ready_.empty() || raw_.size() >= kFrame; }

  // Readies the next frames, a second of them at most. When the canceller finds that frames already taken held echo,
  // those since `earliest` come again without it. Then this returns how many samples the time went back.
  int prepare(std::int64_t earliest);
  bool has_frame() const { return !ready_.empty(); }
  Frame take_frame();

  std::int64_t time() const { return taken_; }
  std::int64_t pushed() const { return taken_ + std::ssize(ready_) * kFrame + std::ssize(raw_); }
  std::vector<float> part_of_a_frame() const;  // What follows the last frame, unless it is behind.

 private:
  const SileroVad& vad_;
  SileroVad::State vad_state_;
  Playback playback_;
  std::optional<EchoCanceller> canceller_;

  std::deque<float> raw_;
  std::deque<Frame> ready_;
  std::int64_t taken_ = 0;
};

}  // namespace myna::voice
