#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "voice/echo/delay_finder.h"
#include "voice/echo/playback.h"
#include "voice/echo/residual_gate.h"

struct SpeexEchoState_;

namespace myna::voice {

// Takes the replies' echo out of the microphone's sound. Until it finds a reply in that sound it changes nothing, so it
// does no harm on headphones. Each reply comes back with a new delay, but through the same room: aligning them all to
// a fraction of a sample lets SpeexDSP's adaptive filter keep what it has learnt.
class EchoCanceller {
 public:
  static constexpr int kFrame = ResidualGate::kFrame;

  EchoCanceller();

  // Cleans the frame that ends at `now`. On finding a new delay it also cleans the frames before, which it had passed
  // with their echo, and returns all of them in order.
  std::vector<float> clean(std::span<const float> frame, std::int64_t now, Playback& playback);

  std::optional<std::int64_t> delay() const { return delay_; }  // In whole samples, while it is cancelling.

  // It has found no echo of this reply so far, but has not ruled one out.
  bool expects_echo() const { return expects_echo_ && !delay_; }

 private:
  struct FilterDeleter {
    void operator()(SpeexEchoState_* filter) const;
  };

  bool find_delay(std::int64_t now, Playback& playback);
  std::vector<float> clean_again(std::int64_t now, const Playback& playback);
  std::vector<float> aligned(const Playback& playback, std::int64_t from, int count) const;
  std::vector<float> subtract(std::span<const float> heard, std::span<const float> played);

  std::unique_ptr<SpeexEchoState_, FilterDeleter> filter_;
  DelayFinder finder_;
  ResidualGate gate_;

  std::vector<float> heard_;  // The last frames, as they came.
  std::optional<double> delay_;
  std::optional<int> suspected_delay_;
  std::int64_t next_search_ = 0;
  std::int64_t frames_filtered_ = 0;
  bool expects_echo_ = true;
};

}  // namespace myna::voice
