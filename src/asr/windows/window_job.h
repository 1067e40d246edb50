#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

#include "asr/transcript.h"
#include "asr/windows/window.h"

namespace myna {

// The transcription of one window. It waits, is started by a batch, and finishes with an outcome. A recogniser derives
// from it to keep the state of its search.
class WindowJob {
 public:
  // Segments, timed in the recording, and parts of the window that need a job of their own, in the order of time.
  using Outcome = std::vector<std::variant<Segment, std::shared_ptr<WindowJob>>>;

  explicit WindowJob(Window window)
      : window_(std::move(window)), extent_(window_.extent()), consumed_(window_.length()) {}
  virtual ~WindowJob() = default;

  bool waiting() const { return !started_ && !done(); }
  bool done() const { return outcome_.has_value(); }
  Outcome take_outcome() { return std::move(outcome_).value_or(Outcome{}); }

  // Where the window's samples begin and end in the recording.
  SampleSpan extent() const { return extent_; }

  // An estimate of the share of its work that is done, from 0 to 1.
  virtual double progress() const { return waiting() ? 0 : 0.5; }

  // How many of the window's samples its text covers. Without VAD, the next window starts there.
  int consumed() const { return consumed_; }

 protected:
  const Window& window() const { return window_; }  // Its samples are freed when the job finishes.
  void mark_started() { started_ = true; }
  void set_consumed(int samples) { consumed_ = samples; }  // More than zero. The default is the whole window.

  void finish(Outcome outcome) {
    outcome_ = std::move(outcome);
    window_.samples = std::vector<float>();
  }

 private:
  Window window_;
  SampleSpan extent_;
  int consumed_;
  bool started_ = false;
  std::optional<Outcome> outcome_;
};

}  // namespace myna
