#pragma once

#include <array>
#include <span>
#include <vector>

#include "nn/weights.h"
#include "tts/piper/speaker_bias.h"

namespace myna::piper {

// Turns two channels of noise into durations, through splines that the text shapes.
class DurationPredictor {
 public:
  DurationPredictor(const Weights& weights, int width, int speaker_width);

  // The log of each id's frames. `noise` is [2, ids].
  std::vector<float> operator()(Ops& ops, Tensor hidden, Tensor speaker, std::span<const float> noise) const;

 private:
  // Dilated, depthwise separable convolutions between two linear layers.
  struct Stack {
    struct Round {
      DepthwiseFilter depthwise;
      Linear pointwise;
      Norm first_norm, second_norm;
    };

    Stack(const Weights& weights, int inputs, int width, int outputs);
    Tensor operator()(Ops& ops, Tensor input, Tensor condition) const;

    Linear pre, post;
    std::vector<Round> rounds;
  };

  Stack text_;
  SpeakerBias speaker_bias_;
  std::vector<Stack> splines_;
  float shift_, scale_;
};

}  // namespace myna::piper
