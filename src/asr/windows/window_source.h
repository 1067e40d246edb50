#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <span>
#include <vector>

#include "asr/vad/voice_tracker.h"
#include "asr/windows/speech_packer.h"
#include "asr/windows/window_queue.h"

namespace myna {

// Cuts a stream into windows.
class WindowSource {
 public:
  virtual ~WindowSource() = default;

  virtual void push(std::span<const float> samples) = 0;
  virtual void finish() = 0;

  virtual void fill(WindowQueue& queue) = 0;      // With the windows that are ready.
  virtual bool has_backlog() const = 0;           // More samples now would only be held.
  virtual std::int64_t settled() const = 0;       // No later window starts before this.
  virtual std::int64_t queued_until() const = 0;  // The audio before this is silence, or in windows that were queued.
};

// Speech only, in windows that do not depend on each other.
class SpeechWindows final : public WindowSource {
 public:
  SpeechWindows(Ops& ops, const SileroVad& vad, const VadOptions& options, const PackingOptions& packing)
      : voice_(ops, vad, options.threshold), packer_(options, packing) {}

  void push(std::span<const float> samples) override { packer_.push(samples, voice_.push(samples)); }
  void finish() override { packer_.finish(voice_.finish()); }
  void fill(WindowQueue& queue) override;
  bool has_backlog() const override { return false; }
  std::int64_t settled() const override { return packer_.settled(); }
  std::int64_t queued_until() const override { return packer_.settled(); }

  bool has_unfinished_speech() const { return packer_.has_unfinished_speech(); }
  std::optional<Window> unfinished_window() const { return packer_.unfinished_window(); }

 private:
  VoiceTracker voice_;
  SpeechPacker packer_;
};

// All the audio, without VAD. Each window starts where the text of the last one ended.
class SequentialWindows final : public WindowSource {
 public:
  explicit SequentialWindows(int capacity) : capacity_(capacity) {}

  void push(std::span<const float> samples) override {
    samples_.insert(samples_.end(), samples.begin(), samples.end());
  }
  void finish() override { finished_ = true; }
  void fill(WindowQueue& queue) override;
  bool has_backlog() const override { return std::ssize(samples_) >= capacity_; }
  std::int64_t settled() const override { return first_sample_; }
  std::int64_t queued_until() const override { return current_ ? current_->extent().end : first_sample_; }

 private:
  int capacity_;
  std::deque<float> samples_;
  std::int64_t first_sample_ = 0;
  bool finished_ = false;
  std::shared_ptr<WindowJob> current_;
};

}  // namespace myna
