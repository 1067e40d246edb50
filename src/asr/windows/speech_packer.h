#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "asr/vad/span_finder.h"
#include "asr/windows/window.h"

namespace myna {

struct PackingOptions {
  int capacity = to_samples(30);
  int ending_pause = to_samples(30);  // A pause this long ends a window, however empty.
};

// Packs a stream's speech into windows, which it cuts at pauses. It keeps only the samples that may yet be in one.
class SpeechPacker {
 public:
  SpeechPacker(const VadOptions& vad, const PackingOptions& options);

  // `probabilities` are of the VAD's frames that these samples complete.
  void push(std::span<const float> samples, std::span<const float> probabilities);
  void finish(std::span<const float> probabilities);

  std::vector<Window> take_windows() { return std::exchange(windows_, {}); }
  bool has_unfinished_speech() const { return !unpacked_speech().empty(); }
  std::optional<Window> unfinished_window() const;
  std::int64_t settled() const { return first_sample_; }  // No later window starts before this.

 private:
  using Spans = std::span<const SampleSpan>;

  void push_frame(float probability);
  void collect_spans();
  std::vector<SampleSpan> unpacked_speech() const;
  std::int64_t packed_length(Spans spans) const;
  Window pack(Spans spans, std::int64_t end) const;
  void emit(Spans spans, std::int64_t end);
  void emit_best_part(std::vector<SampleSpan> spans);
  std::int64_t heard() const { return std::min(finder_.position(), first_sample_ + std::ssize(samples_)); }

  SpanFinder finder_;
  PackingOptions options_;
  std::int64_t padding_;
  std::vector<float> samples_;
  std::int64_t first_sample_ = 0;
  std::int64_t packed_until_ = 0;
  std::vector<SampleSpan> ended_;  // Speech that has ended but is in no window yet.
  std::vector<Window> windows_;
};

}  // namespace myna
