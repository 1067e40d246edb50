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
#include "voice/call_language.h"
#include "voice/settled_words.h"

namespace myna::voice {

std::shared_ptr<Recording> transcribe_whole(Transcriber& transcriber, const TranscribeOptions& options,
                                            std::span<const float> samples);

TranscribeOptions hasty(TranscribeOptions options);  // For one greedy attempt.

// In the call's language, if it has one.
TranscribeOptions in_language(TranscribeOptions options, const CallLanguage& language);

// Transcribes one turn while it is spoken. Each pause may be the last, so all that came before it is transcribed at
// once. A long turn is closed a stretch at a time, which bounds both its memory and the work left at its end.
class TurnTranscript {
 public:
  TurnTranscript(Transcriber& transcriber, TranscribeOptions options, CallLanguage language);

  void push(std::span<const float> samples);  // Mono, at kSpeechRate.
  void falter();                              // The speech has stopped, though too briefly yet to be a pause.
  void pause();                               // No speech follows, unless `resume` is called.
  void resume();
  void guess();  // Has a quick look at the unfinished speech, if enough has come since the last.

  void collect();  // Takes in what the transcriber has finished.

  std::optional<std::string> text() const;  // Known some time into a pause.
  double seconds() const;
  std::span<const float> last_probabilities() const { return probabilities_; }  // Of the tokens of its last stretch.
  const HeardLanguage& heard_language() const { return heard_language_; }       // In its longest stretch.
  int closed_stretches_waiting() const { return static_cast<int>(closed_.size()); }

  // Words that seem settled, each given once. The final text may still differ from them.
  std::string take_new_words();

  std::set<std::string> take_warnings() { return std::exchange(warnings_, {}); }

 private:
  struct Stretch {
    std::vector<float> samples;
    std::shared_ptr<Recording> recording;
    bool is_language_settled = false;
  };

  Stretch transcribe(std::span<const float> samples) const;
  void close_stretch(int length);
  void look(Stretch stretch);
  std::optional<std::string> take_text(Stretch& stretch);  // Once it is ready.

  Transcriber* transcriber_;
  TranscribeOptions options_;
  CallLanguage language_;
  HeardLanguage heard_language_;
  std::vector<float> probabilities_;
  std::int64_t length_ = 0;
  bool is_paused_ = false;
  bool has_faltered_ = false;  // Then the last look saw all of the speech.

  std::deque<Stretch> closed_;
  std::string closed_text_;

  std::vector<float> open_;  // The stretch after the closed ones.
  std::optional<Stretch> look_;
  std::int64_t looked_at_ = 0, seen_ = 0;  // The length at the last look, and at the last one that was finished.
  std::string open_text_, earlier_text_;   // By the last look, and the one before.
  bool has_news_ = false;
  SettledWords settled_;
  std::set<std::string> warnings_;  // Each look at the turn gives the same ones again.
};

}  // namespace myna::voice
