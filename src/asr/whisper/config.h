#pragma once

#include <vector>

namespace myna {

struct AttentionHead {
  int layer = 0;
  int head = 0;
};

struct WhisperConfig {
  static constexpr int kEnglishVocabulary = 51864;
  static constexpr int kFrameSamples = 320;  // Of one encoder frame, and one step of a time token: 20 ms.

  int vocabulary_size = 0;
  int mel_bands = 0;
  int width = 0;
  int heads = 0;
  int encoder_layers = 0;
  int decoder_layers = 0;
  int audio_context = 0;                       // Encoder frames.
  int text_context = 0;                        // Tokens.
  std::vector<AttentionHead> alignment_heads;  // Cross-attention heads that follow the speech in time.
  bool marks_speaker_turns = false;            // It is a tinydiarize model.

  bool multilingual() const { return vocabulary_size > kEnglishVocabulary; }
  int head_size() const { return width / heads; }
};

}  // namespace myna
