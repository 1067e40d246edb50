#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "tts/qwen/config.h"
#include "tts/qwen/vocabulary.h"
#include "tts/speech_model.h"

namespace myna {

// One position of the talker: the sum of a text token's embedding and a sound's.
struct TalkerRow {
  bool operator==(const TalkerRow&) const = default;

  int token = 0;
  std::vector<int> codes;             // A whole frame, one id of the talker's, or nothing.
  std::vector<float> speaker_vector;  // Or nothing.
};

struct TalkerPrompt {
  std::vector<TalkerRow> rows;
  std::vector<int> later_tokens;  // One joins each new frame.
};

// Whether the text comes before the sound, or a token beside each frame. Officially "non-streaming" and "streaming".
enum class TextFeed : std::uint8_t { ahead, alongside };

// What all prompts for one voice share.
struct TalkerVoice {
  // Throws if the options do not suit the model.
  TalkerVoice(const QwenTtsConfig& config, const QwenVocabulary& vocabulary, const VoiceOptions& options);

  TalkerPrompt prompt(const QwenTtsConfig& config, std::span<const int> text) const;

  std::vector<TalkerRow> opening;  // The instruction, the role, the language and the speaker.
  bool has_speaker = false;
  TextFeed feed = TextFeed::ahead;

  // Speech that the talker goes on from, if any.
  std::vector<int> reference_tokens;
  std::vector<int> reference_codes;  // [frames, codebooks]
};

}  // namespace myna
