#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "asr/transcriber.h"
#include "voice/settled_words.h"

namespace myna::voice {

// Transcribes one turn while it is spoken. Each pause may be the last, so all that came before it is transcribed at
// once. A long turn is closed a stretch at a time, which bounds both its memory and the work left at its end.
class TurnTranscript {
 public:
  TurnTranscript(Transcriber& transcriber, TranscribeOptions options);

  void push(std::span<const float> samples);  // Mono, at kSpeechRate.
  void pause();                               // No speech follows, unless `resume` is called.
  void resume() { is_paused_ = false; }
  void guess();  // Has a quick look at the unfinished speech, if enough has come since the last.

  void collect();  // Takes in what the transcriber has finished.

  std::optional<std::string> text() const;  // Known some time into a pause.
  double seconds() const;
  int closed_stretches_waiting() const { return static_cast<int>(closed_.size()); }

  // Words that seem settled, each given once. The final text may still differ from them.
  std::string take_new_words();

  std::set<std::string> take_warnings() { return std::exchange(warnings_, {}); }

 private:
  std::shared_ptr<Recording> transcribe(std::span<const float> samples, const TranscribeOptions& options) const;
  void close_stretch(int length);
  void look(const TranscribeOptions& options);

  std::string take_text(Recording& recording);

  Transcriber* transcriber_;
  TranscribeOptions options_;
  std::int64_t length_ = 0;
  bool is_paused_ = false;

  std::deque<std::shared_ptr<Recording>> closed_;
  std::string closed_text_;

  std::vector<float> open_;  // The stretch after the closed ones.
  std::shared_ptr<Recording> look_;
  std::int64_t looked_at_ = 0;
  std::string open_text_, earlier_text_;  // By the last look, and the one before.
  bool has_news_ = false;
  SettledWords settled_;
  std::set<std::string> warnings_;  // Each look at the turn gives the same ones again.
};

}  // namespace myna::voice
