#pragma once

#include <cstdint>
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

  std::span<const float> samples() const { return altered_.empty() ? window().samples : altered_; }  // To encode.
  int width() const;                                                                                 // Of its beam.

  // Finishes at once if there is nothing to hear, and returns whether it did.
  bool skip_if_silent();

  void start(RowRange frames);  // Where the batch has put its encoded frames.
  void ask(TransducerStep& step) { search_.value().ask(step); }
  void advance(std::span<const LogitSummary> answers);  // Several jobs may do this at once.
  void follow_up();  // Concludes a search that has ended, which changes the recording.

 private:
  // A short text that is missing or doubtful is checked by hearing its sound again, in another setting.
  enum class Hearing : std::uint8_t { plain, amid_silence, doubled };

  std::span<const EmittedWord> before_the_cut(std::span<const EmittedWord> words);
  void conclude(std::span<const EmittedToken> tokens);
  Outcome outcome_of(std::span<const EmittedWord> words, std::span<const EmittedToken> tokens) const;
  Outcome parts() const;
  bool is_missed(Range gap) const;
  bool may_have_children() const;
  std::shared_ptr<ParakeetJob> job_for(Window part) const;
  bool is_doubtful(std::span<const EmittedWord> words) const;
  Outcome hear_amid_silence(Outcome segments) const;
  Outcome hear_doubled() const;

  std::shared_ptr<ParakeetRecordingState> recording_;
  WindowKind kind_;
  int depth_;  // How many jobs it descends from.
  std::optional<TransducerSearch> search_;

  Hearing hearing_ = Hearing::plain;
  std::vector<float> altered_;  // The samples in that setting. It is empty for a plain hearing.
  Outcome unconfirmed_;         // The segments that a hearing amid silence is to confirm.
};

}  // namespace myna
