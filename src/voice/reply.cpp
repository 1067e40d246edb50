#include "voice/reply.h"

#include <utility>

namespace myna::voice {

ReplyStream::ReplyStream(Generator& generator, const ChatPrompt& prompt, const SpeakingOptions& speaking)
    : prompt_tokens_(prompt.tokens), may_call_(prompt.format.calls != nullptr), turn_(generator, prompt) {
  if (speaking.synthesizer == nullptr) return;
  utterance_ = speaking.synthesizer->open({.voice = speaking.voice, .eager = true, .skips_code = true});
  resampler_.emplace(speaking.synthesizer->sample_rate(), speaking.sample_rate);
}

void ReplyStream::advance() {
  if (turn_.done()) return;
  Reply delta = turn_.take_delta().reply;
  if (may_call_ && turn_.done() && was_cut_short()) delta.content.clear();  // Half a call would be read out as text.
  calls_.insert(calls_.end(), delta.tool_calls.begin(), delta.tool_calls.end());
  if (!utterance_) {
    written_ += delta.content;
    return;
  }
  if (!delta.content.empty()) utterance_->push(delta.content);
  if (turn_.done()) utterance_->finish();
}

SpeechOutput ReplyStream::take_output() {
  if (!utterance_) return {.text = std::exchange(written_, {})};
  SpeechOutput made = utterance_->take_output();
  SpeechOutput output{.text = std::move(made.text)};
  const auto append = [&](std::span<const float> more) {
    output.samples.insert(output.samples.end(), more.begin(), more.end());
  };
  if (!made.samples.empty()) append(resampler_->convert(made.samples));
  if (done()) append(resampler_->flush());
  return output;
}

}  // namespace myna::voice
