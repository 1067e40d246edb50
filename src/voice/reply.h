#pragma once

#include <optional>

#include "media/mono_resampler.h"
#include "tts/synthesizer.h"
#include "voice/markup_filter.h"
#include "voice/prompt.h"

namespace myna::voice {

struct SpeakingOptions {
  Synthesizer* synthesizer = nullptr;  // Null for a written reply.
  VoiceOptions voice;
  int sample_rate = 24000;
};

// A language model's answer on its way to speech. Its reasoning goes nowhere, and nor does markup if it is spoken.
// Dropping it cancels the work.
class ReplyStream {
 public:
  ReplyStream(Generator& generator, const ChatPrompt& prompt, const SpeakingOptions& speaking);
  ReplyStream(const std::string& script, const SpeakingOptions& speaking);  // These very words, with no model.

  // Hands new text to the synthesizer. Like `take_output`, it throws if a model has failed.
  void advance();

  // What has come since the last call. The text of a spoken reply comes with the first of its samples.
  SpeechOutput take_output();
  std::vector<std::string> take_warnings() {
    return utterance_ ? utterance_->take_warnings() : std::vector<std::string>();
  }

  bool has_begun() const { return !turn_ || usage().generated_tokens > 0; }
  bool done() const { return is_written() && (!utterance_ || utterance_->done()); }
  bool was_cut_short() const { return turn_ && turn_->finish_reason() == "length"; }
  bool was_only_markup() const { return is_written() && calls_.empty() && markup_.dropped_everything(); }
  const std::vector<ToolCall>& calls() const { return calls_; }
  GenerationUsage usage() const { return turn_ ? turn_->generation().usage() : GenerationUsage(); }
  bool answers(const ChatPrompt& prompt) const { return prompt.tokens == prompt_tokens_; }

 private:
  void open_utterance(const SpeakingOptions& speaking);
  bool is_written() const { return !turn_ || turn_->done(); }

  std::vector<int> prompt_tokens_;
  bool may_call_ = false;
  std::optional<ChatTurn> turn_;  // None for a script.
  MarkupFilter markup_;
  std::string written_;
  std::vector<ToolCall> calls_;
  std::shared_ptr<Utterance> utterance_;
  std::optional<MonoResampler> resampler_;
};

}  // namespace myna::voice
