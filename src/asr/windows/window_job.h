#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <variant>
#include <vector>

#include "asr/decoding/search.h"
#include "asr/transcript.h"
#include "asr/windows/review.h"
#include "asr/windows/window.h"

namespace myna {

struct WhisperCaches {
  std::shared_ptr<KvCache> audio, texts;
};

// The transcription of one window: it listens, searches, judges the text, and tries again if that looks wrong.
class WindowJob {
 public:
  enum class Role : std::uint8_t {
    first,   // The window as it was cut from the recording.
    part,    // Of a window whose text went wrong.
    missed,  // Speech that a window's text passed over. It may be no speech at all, so doubtful text is dropped.
    guess,   // Unfinished speech, which gets one quick attempt.
  };

  // Text, and parts of the window that need a job of their own, in the order of time.
  using Outcome = std::vector<std::variant<Segment, std::shared_ptr<WindowJob>>>;

  WindowJob(std::shared_ptr<Steering> steering, Window window, Role role, int depth = 0);

  bool waiting() const { return !search_ && !outcome_; }
  bool done() const { return outcome_.has_value(); }
  int width() const { return steering_->search_width(); }
  std::int64_t origin() const { return window_.origin(); }

  // The batch encodes the clip in that many frames, and then starts the job. No clip: the job is already done.
  std::optional<Whisper::Clip> prepare(const WhisperCaches& caches);
  int first_frames() const;
  void start(Ops& ops);

  int next_rows() const { return search_->next_rows(); }  // That `ask` will add to the step.
  void ask(Ops& ops, DecodingStep& step);
  void advance(Ops& ops, const DecodingStep& step);

  Outcome take_outcome() { return std::move(outcome_).value_or(Outcome{}); }

  // Samples that its text covers, and without VAD where the next window starts.
  int consumed() const { return consumed_; }

 private:
  struct Attempt {
    Decoded decoded;
    Review review;
  };

  void search(float temperature);
  bool try_again(Ops& ops, Attempt& attempt);
  bool try_hotter(Attempt& attempt);
  bool check_hints(Attempt& attempt);
  void accept(Ops& ops, const Attempt& attempt);
  std::vector<std::vector<Segment>> make_segments(Ops& ops, const Attempt& attempt);
  void finish(Outcome outcome);

  std::shared_ptr<WindowJob> job_for(Window part, Role role) const;
  bool has_vad() const { return steering_->options().vad.has_value(); }
  bool can_split() const;
  bool is_shortened() const;

  std::shared_ptr<Steering> steering_;
  Window window_;
  Role role_;
  int depth_;

  WhisperCaches caches_;
  KvSequence audio_;
  int language_ = 0;
  bool with_context_ = true;
  std::optional<Search> search_;
  std::vector<Attempt> failed_;    // At lower temperatures.
  std::optional<Attempt> hinted_;  // The text decoded with the hints, while it is checked without them.

  int consumed_ = 0;
  std::optional<Outcome> outcome_;
};

}  // namespace myna
