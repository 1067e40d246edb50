#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "asr/options.h"

namespace myna {

struct SampleSpan {
  std::int64_t begin = 0;
  std::int64_t end = 0;

  std::int64_t length() const { return end - begin; }
  bool operator==(const SampleSpan&) const = default;
};

// Turns the probabilities of frames into spans of speech, without padding, by Silero's rules.
class SpanFinder {
 public:
  explicit SpanFinder(const VadOptions& options);  // Throws if they are invalid.

  void push(float probability);
  void finish(std::int64_t samples);  // The recording's length, which may end inside the last frame.

  std::vector<SampleSpan> take_spans() { return std::exchange(spans_, {}); }
  std::int64_t position() const { return position_; }

  // Where speech that has not ended yet began.
  std::optional<std::int64_t> open_since() const { return speaking_ ? std::optional(begin_) : std::nullopt; }

 private:
  void close(std::int64_t end, bool long_enough);

  float speech_threshold_, silence_threshold_;
  double min_speech_, min_silence_, max_speech_;  // Samples.

  std::int64_t position_ = 0;
  bool speaking_ = false;
  std::int64_t begin_ = 0;
  std::int64_t quiet_since_ = 0;  // 0: not quiet.
  SampleSpan longest_pause_;      // Within the open span.
  std::vector<SampleSpan> spans_;
};

}  // namespace myna
