#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "asr/decoding/token_rules.h"
#include "asr/options.h"
#include "asr/whisper/model.h"

namespace myna {

// What the windows of one recording have in common: its checked options, its language, and the text before them.
class Steering {
 public:
  Steering(const Whisper& model, TranscribeOptions options);  // Throws if the options are invalid.

  const Whisper& model() const { return model_; }
  const TranscribeOptions& options() const { return options_; }
  TokenRules& rules() { return rules_; }
  int window_capacity() const;  // Samples.
  int search_width() const;     // The most hypotheses that a window needs at once.

  // A window's language, as an index. It listens to `audio` only while the recording's language is in doubt.
  int language(Ops& ops, const KvSequence& audio, double seconds, const std::shared_ptr<KvCache>& texts);
  std::string recording_language() const;
  float language_probability() const { return language_probability_; }

  // The tokens that decoding starts from: earlier text if `with_context`, and then the task.
  std::vector<int> opening(int language, bool with_context, bool with_times) const;
  bool has_hints() const { return !prompt_.empty() || !hotwords_.empty(); }
  std::string hint_text() const { return model_.vocabulary.decode(hotwords_) + model_.vocabulary.decode(prompt_); }

  // Without VAD each window follows on from the last.
  void remember(std::span<const int> tokens);
  void forget() { history_.clear(); }

  void warn(const std::string& message);  // Each at most once.
  std::vector<std::string> take_warnings();

 private:
  void choose_languages();
  std::vector<int> encode_hint(std::string_view what, const std::string& text, int room);
  int context_room() const { return model_.config.text_context / 2 - 1; }

  const Whisper& model_;
  TranscribeOptions options_;
  TokenRules rules_;

  std::vector<std::uint32_t> language_mask_;
  std::optional<int> language_;
  float language_probability_ = 0;
  double language_evidence_ = 0;
  bool settled_ = false;

  std::vector<int> hotwords_, prompt_, history_;
  std::vector<std::string> warnings_;
  std::size_t warnings_taken_ = 0;
};

}  // namespace myna
