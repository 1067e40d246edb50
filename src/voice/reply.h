#pragma once

#include <optional>

#include "media/mono_resampler.h"
#include "tts/synthesizer.h"
#include "voice/prompt.h"

namespace myna::voice {

struct SpeakingOptions {
  Synthesizer* synthesizer = nullptr;  // Null for a written reply.
  VoiceOptions voice;
  int sample_rate = 24000;
};

// A language model's answer on its way to speech. Its reasoning goes nowhere. Dropping it cancels the work.
class ReplyStream {
 public:
  ReplyStream(Generator& generator, const ChatPrompt& prompt, const SpeakingOptions& speaking);

  // Hands new text to the synthesizer. Like `take_output`, it throws if a model has failed.
  void advance();

  // What has come since the last call. The text of a spoken reply comes with the first of its samples.
  SpeechOutput take_output();
  std::vector<std::string> take_warnings() {
    return utterance_ ? utterance_->take_warnings() : std::vector<std::string>();
  }

  bool has_begun() const { return usage().generated_tokens > 0; }
  bool done() const { return turn_.done() && (!utterance_ || utterance_->done()); }
  bool was_cut_short() const { return turn_.finish_reason() == "length"; }
  const std::vector<ToolCall>& calls() const { return calls_; }
  const GenerationUsage& usage() const { return turn_.generation().usage(); }
  bool answers(const ChatPrompt& prompt) const { return prompt.tokens == prompt_tokens_; }

 private:
  std::vector<int> prompt_tokens_;
  bool may_call_;
  ChatTurn turn_;
  std::string written_;
  std::vector<ToolCall> calls_;
  std::shared_ptr<Utterance> utterance_;
  std::optional<MonoResampler> resampler_;
};

}  // namespace myna::voice
