#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "asr/whisper/config.h"
#include "text/byte_pair_encoder.h"

namespace myna {

// Text tokens come first, then these in order. The size of the vocabulary fixes them all.
struct SpecialTokens {
  static constexpr int kTimeTokens = 1501;

  explicit SpecialTokens(const WhisperConfig& config)
      : end(config.multilingual() ? 50257 : 50256), first_time(config.vocabulary_size - kTimeTokens) {}

  int end;
  int first_time;
  int start = end + 1;
  int first_language = start + 1;
  int translate = first_time - 6;
  int transcribe = first_time - 5;
  int speaker_turn = first_time - 4;  // tinydiarize's use of a token that Whisper was never trained on.
  int previous = first_time - 3;
  int no_speech = first_time - 2;
  int no_times = first_time - 1;

  int languages() const { return translate - first_language; }
  bool is_text(int token) const { return token < end; }
  bool is_time(int token) const { return token >= first_time; }
  int time_in_samples(int token) const { return (token - first_time) * WhisperConfig::kFrameSamples; }
};

class Vocabulary : public SpecialTokens {
 public:
  Vocabulary(const WhisperConfig& config, std::vector<std::string> tokens, std::string_view file_name);
  Vocabulary(const Vocabulary&) = delete;
  Vocabulary& operator=(const Vocabulary&) = delete;

  std::span<const std::string> text_tokens() const { return tokens_; }
  std::vector<int> encode(std::string_view text) const { return encoder_.encode(text); }
  std::string decode(std::span<const int> tokens) const;  // The bytes of the text tokens among them.
  std::string spelling(int token) const;                  // Its bytes, or a name such as "<|1.20|>".

  // Those that open speaker labels, sound descriptions and music notes.
  std::vector<int> non_speech_tokens() const;

  // Those of them that open a description of a sound, such as "(music)" or "[BLANK_AUDIO]".
  std::vector<int> sound_note_tokens() const;

 private:
  std::vector<std::string> tokens_;
  BytePairEncoder encoder_;
};

}  // namespace myna
