#pragma once

#include <string>
#include <vector>

#include "tts/qwen/codec/decoder.h"
#include "tts/qwen/frame_generator.h"
#include "tts/qwen/pacing.h"
#include "tts/speech_model.h"

namespace myna {

// Says each piece from the same opening, so that neither the voice nor the pace drifts over a long text.
class QwenSynthesizer : public SentenceSynthesizer {
 public:
  // All but the options outlive it.
  QwenSynthesizer(Ops& ops, const TalkerNetwork& network, const QwenVocabulary& vocabulary, const CodecDecoder& decoder,
                  const VoiceOptions& options);

  void begin(std::string_view piece, std::uint64_t seed) override;
  bool step(std::vector<float>& samples) override;

 private:
  void start_try();
  void decode_new_frames(bool fade_out, std::vector<float>& samples);
  void end_try(FrameGenerator::Status status);
  void keep_as_reference();

  Ops& ops_;
  const QwenTtsConfig& config_;
  const QwenVocabulary& vocabulary_;
  TalkerVoice voice_;
  CodecStream after_reference_;
  FrameGenerator generator_;
  bool is_live_;

  // Of the piece.
  std::string text_;
  std::vector<int> tokens_;
  FrameBounds bounds_;
  std::uint64_t seed_ = 0;
  int tries_ = 0;
  bool speaking_ = false;
  int most_voiced_frames_ = 0;  // Of any try.
  std::vector<float> best_;     // Unless live: the try that went well, or else the one that said most.

  // Of the try.
  CodecStream codec_;
  SilenceWatch silence_;
  int decoded_frames_ = 0;
  std::vector<float> chunk_;
  std::vector<float> held_;  // Unless live.
};

}  // namespace myna
