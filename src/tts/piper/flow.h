#pragma once

#include <vector>

#include "nn/weights.h"
#include "tts/piper/chunked_pass.h"
#include "tts/piper/speaker_bias.h"

namespace myna::piper {

// Turns frames drawn from the prior into the generator's input. In each coupling, a WaveNet reads one half of the
// channels and shifts the other.
class Flow {
 public:
  static constexpr int kLookahead = 32;  // Frames.

  Flow(const Weights& weights, int width, int speaker_width);

  // Takes and gives [frames, width]. It may change its input.
  Tensor operator()(ChunkedPass& pass, Tensor z, Tensor speaker) const;

 private:
  struct WaveLayer {
    WaveLayer(const Weights& weights, int index, int width, int speaker_width);

    // A row of `state` holds the residual stream and then the sum of the skip connections.
    Tensor operator()(ChunkedPass& pass, Tensor state, Tensor speaker) const;

    CenteredConv signal, gate;
    SpeakerBias signal_bias, gate_bias;
    Linear out;  // The last layer's has only the skip connection.
  };

  struct Coupling {
    Coupling(const Weights& weights, int width, int speaker_width, bool flip);
    Tensor operator()(ChunkedPass& pass, Tensor z, Tensor speaker) const;

    bool flipped;  // VITS reverses the channels before each coupling. Here they stay, and the weights are reversed.
    Linear pre, post;
    std::vector<WaveLayer> layers;
  };

  std::vector<Coupling> couplings_;
};

}  // namespace myna::piper
