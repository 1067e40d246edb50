#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "asr/whisper/decoding/review.h"
#include "asr/whisper/decoding/search.h"
#include "asr/whisper/timing/segment_maker.h"
#include "asr/windows/window_job.h"

namespace myna {

// Whisper's transcription of one window. It searches, reviews the text, and tries again if that looks wrong.
class WhisperJob final : public WindowJob {
 public:
  enum class Role : std::uint8_t {
    first,    // The window as it was cut from the recording.
    part,     // Of a window whose text went wrong.
    missed,   // Speech that a window's text passed over. It may be no speech at all, so doubtful text is dropped.
    skipped,  // The same between two words of a run. Its text must be surer still.
    guess,    // Unfinished speech, which gets one quick attempt.
    glance,   // The same, but even text that seems invented is kept.
  };

  WhisperJob(std::shared_ptr<WhisperRecordingState> recording, Window window, Role role, int depth = 0,
             std::optional<int> language = std::nullopt);

  double progress() const override;

  int width() const { return recording_->search_width(); }

  // The batch encodes the clip in that many frames, and then starts the job. No clip: the job is already done.
  std::optional<Whisper::Clip> prepare(const WhisperCaches& caches);
  int first_frames() const;
  void mark_encoded() { is_encoded_ = true; }
  bool is_encoded() const { return is_encoded_; }
  void start(Ops& ops);

  int next_rows() const { return search_->next_rows(); }  // That `ask` will add to the step.
  void ask(Ops& ops, DecodingStep& step);

  // Several jobs may advance at once, unless they follow a grammar, whose matcher a recording's jobs share.
  void advance(const DecodingStep& step);
  bool follows_grammar() const { return recording_->options().grammar != nullptr; }

  // Acts on a search that has just ended, which may use the model and change the recording.
  void follow_up(Ops& ops);

 private:
  struct Attempt {
    Decoded decoded;
    Review review;
  };

  bool split_by_language(Ops& ops);
  LanguageScores score_language(Ops& ops) const;
  void decide_language(const LanguageScores& scores);
  void withdraw_language();
  void search(float temperature);
  bool try_again(Ops& ops, Attempt& attempt);
  bool try_hotter(Attempt& attempt);
  bool check_hints(Attempt& attempt);
  bool is_doubtful(const Attempt& attempt) const;
  void prepare_next_window(const Attempt& attempt);
  void accept(Ops& ops, const Attempt& attempt);
  std::vector<AlignedRun> align(Ops& ops, const Attempt& attempt) const;
  std::vector<Segment> make_segments(Ops& ops, const Attempt& attempt, std::vector<Range>& missed) const;
  void conclude(Outcome outcome);

  std::shared_ptr<WhisperJob> job_for(Window part, Role role, std::optional<int> language) const;
  bool has_vad() const { return recording_->options().vad.has_value(); }
  bool is_hasty() const { return role_ == Role::guess || role_ == Role::glance; }
  bool can_split() const;
  bool is_shortened() const;

  std::shared_ptr<WhisperRecordingState> recording_;
  Role role_;
  int depth_;

  WhisperCaches caches_;
  KvSequence audio_;
  bool is_encoded_ = false;
  std::optional<int> language_;                         // None until it is detected.
  std::optional<LanguageDetector::Decision> decision_;  // If this job detected it.
  bool with_context_ = true;
  std::optional<Search> search_;
  std::optional<Attempt> latest_;  // From `advance` until `follow_up`.
  std::vector<Attempt> failed_;    // At lower temperatures.
  std::optional<Attempt> hinted_;  // The text decoded with the hints, while it is checked without them.
};

}  // namespace myna
