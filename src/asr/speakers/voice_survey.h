#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <vector>

#include "asr/speakers/clustering.h"
#include "asr/speakers/diarizer.h"
#include "asr/speakers/labelling.h"

namespace myna::speakers {

// Runs the networks over a recording as it arrives, and keeps what they find, but only a minute or so of its samples.
class VoiceSurvey {
 public:
  explicit VoiceSurvey(const Diarizer& diarizer) : diarizer_(&diarizer) {}

  void push(std::span<const float> samples);

  // Makes the next steps finish all up to this many seconds, without waiting for the audio after what has been pushed.
  void settle(double until);

  bool step();  // A short piece of work. False if there was none.

  const VoiceClusters& clusters() const { return clusters_; }

  // The turns from the last call up to the settled time. There must be no step left.
  std::vector<FrameTurn> take_turns(std::span<const VoicePrint> voices);

 private:
  std::int64_t pushed() const { return first_kept_ + std::ssize(samples_); }
  bool wants_audio() const;  // For a whole batch of windows.
  int last_window_start() const;
  FrameRange frames_of_window(int start) const;
  std::vector<int> next_windows() const;
  void survey_windows(std::span<const int> starts);
  void segment(std::span<const int> starts);
  void cut_snippets(int end);
  void embed(Snippet snippet);
  void forget_samples();

  const Diarizer* diarizer_;
  std::vector<float> samples_;
  std::int64_t first_kept_ = 0;

  // These count frames.
  int next_window_ = 0;
  int covered_ = 0;  // Those before this need no further window.
  int settled_ = 0;
  int labelled_ = 0;

  Activity activity_;
  SnippetCutter cutter_;
  std::deque<Snippet> to_embed_;
  std::vector<Snippet> snippets_;
  VoiceClusters clusters_;
};

}  // namespace myna::speakers
