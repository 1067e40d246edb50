#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "asr/parakeet/recording_state.h"
#include "asr/parakeet/search.h"
#include "asr/parakeet/segments.h"
#include "asr/windows/window_job.h"

namespace myna {

// One window's way from its encoded frames to its segments.
class ParakeetJob final : public WindowJob {
 public:
  ParakeetJob(std::shared_ptr<ParakeetRecordingState> recording, Window window, WindowKind kind, int depth = 0);

  double progress() const override;

  std::span<const float> samples() const { return padded_.empty() ? window().samples : padded_; }  // To encode.
  int width() const;                                                                               // Of its beam.

  // Finishes at once if there is nothing to hear, and returns whether it did.
  bool skip_if_silent();

  void start(RowRange frames);  // Where the batch has put its encoded frames.
  void ask(TransducerStep& step) { search_.value().ask(step); }
  void advance(std::span<const LogitSummary> answers);

 private:
  std::span<const EmittedWord> before_the_cut(std::span<const EmittedWord> words);
  void conclude(std::span<const EmittedToken> tokens);
  Outcome outcome_of(std::span<const EmittedWord> words, const Segment& blank) const;
  Outcome parts() const;
  bool is_missed(Range gap) const;
  bool may_have_children() const;
  std::shared_ptr<ParakeetJob> job_for(Window part) const;
  bool is_doubtful(std::span<const EmittedWord> words) const;
  std::shared_ptr<ParakeetJob> second_hearing(Outcome segments) const;

  std::shared_ptr<ParakeetRecordingState> recording_;
  WindowKind kind_;
  int depth_;  // How many jobs it descends from.
  std::optional<TransducerSearch> search_;

  // Only a second hearing has these: the samples with silence round them, and the segments that it is to confirm.
  std::vector<float> padded_;
  Outcome unconfirmed_;
};

}  // namespace myna
