#include "voice/reply.h"

#include <utility>

namespace myna::voice {

ReplyStream::ReplyStream(Generator& generator, const ChatPrompt& prompt, const SpeakingOptions& speaking)
    : prompt_tokens_(prompt.tokens),
      may_call_(prompt.format.calls != nullptr),
      turn_(std::in_place, generator, prompt) {
  open_utterance(speaking);
}

ReplyStream::ReplyStream(const std::string& script, const SpeakingOptions& speaking) {
  open_utterance(speaking);
  if (!utterance_) {
    written_ = script;
    return;
  }
  utterance_->push(script);
  utterance_->finish();
}

void ReplyStream::open_utterance(const SpeakingOptions& speaking) {
  if (speaking.synthesizer == nullptr) return;
  utterance_ = speaking.synthesizer->open({.voice = speaking.voice, .eager = true, .skips_code = turn_.has_value()});
  resampler_.emplace(speaking.synthesizer->sample_rate(), speaking.sample_rate);
}

void ReplyStream::advance() {
  if (is_written()) return;
  Reply delta = turn_->take_delta().reply;
  if (may_call_ && is_written() && was_cut_short()) delta.content.clear();  // Half a call would pass for text.
  calls_.insert(calls_.end(), delta.tool_calls.begin(), delta.tool_calls.end());
  if (!utterance_) {
    written_ += delta.content;
    return;
  }
  std::string words = markup_.push(delta.content);
  if (is_written()) words += markup_.finish();
  if (!words.empty()) utterance_->push(words);
  if (is_written()) utterance_->finish();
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
