#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "asr/recording_state.h"
#include "asr/whisper/decoding/token_rules.h"
#include "asr/whisper/language_detector.h"
#include "asr/whisper/model.h"

namespace myna {

// What Whisper keeps for one recording: the rules for its tokens, its language, and the text that precedes a window.
class WhisperRecordingState final : public RecordingState {
 public:
  WhisperRecordingState(const Whisper& model, TranscribeOptions given);

  std::shared_ptr<WindowJob> make_job(Window window, WindowKind kind) override;
  int window_capacity() const override;

  const Whisper& model() const { return model_; }
  TokenRules& rules() { return rules_; }
  int search_width() const;  // The most hypotheses that a window needs at once.

  // The language that was given, as an index among the language tokens. Otherwise each window's is detected.
  std::optional<int> given_language() const;
  const LanguageDetector& language_detector() const { return language_detector_; }

  // These also update the recording's main language.
  LanguageDetector::Decision decide_language(const LanguageScores& scores);
  void withdraw_language(const LanguageDetector::Decision& decision);

  // The tokens that decoding starts from: earlier text if `with_context`, and then the task.
  std::vector<int> opening(int language, bool with_context, bool with_times) const;
  bool has_hints() const { return !prompt_.empty() || !hotwords_.empty(); }
  std::string hint_text() const { return model_.vocabulary.decode(hotwords_) + model_.vocabulary.decode(prompt_); }

  // Without VAD each window follows on from the last.
  void remember(std::span<const int> tokens);
  void forget() { history_.clear(); }

 private:
  void update_language();
  std::vector<int> encode_hint(std::string_view what, const std::string& text, int room);
  int context_room() const { return model_.config.text_context / 2 - 1; }

  const Whisper& model_;
  TokenRules rules_;
  LanguageDetector language_detector_;

  std::vector<int> hotwords_, prompt_, history_;
};

}  // namespace myna
