#pragma once

#include <memory>
#include <span>

#include "asr/options.h"
#include "asr/whisper/encoder.h"
#include "asr/whisper/features.h"

namespace myna {

// Pipecat's Smart Turn 3.2, which hears from the words and their tone whether a speaker who pauses has finished. It is
// the encoder of Whisper tiny, a pooling of its frames by attention, and a small classifier. Its weights are built in.
class SmartTurn {
 public:
  static constexpr int kWindowSamples = 8 * kSpeechRate;

  // It has Ops of its own, so it loads while other models run. One thread calls it at a time. Give it the device's
  // `fine_precision`: int8 saves a fifth of the time, but moves a probability by up to 0.1.
  SmartTurn(std::unique_ptr<Ops> ops, Precision precision);

  // The probability that the turn is complete, from its samples up to about 200 ms into the pause. Only the last
  // kWindowSamples count, and fewer take just as long.
  float operator()(std::span<const float> turn) const;

 private:
  SmartTurn(std::unique_ptr<Ops>& ops, const ModelFile& file, Precision precision);
  SmartTurn(std::unique_ptr<Ops>& ops, const Weights& weights, Precision precision);

  Tensor pool(Tensor frames) const;

  std::unique_ptr<Ops> ops_;
  WhisperFeatures features_;
  WhisperEncoder encoder_;
  Linear pool_hidden_, pool_score_;
  Linear first_;
  Norm first_norm_;
  Linear second_, output_;
};

}  // namespace myna
