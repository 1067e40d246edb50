#pragma once

#include <functional>
#include <vector>

#include "tts/qwen/codec/causal_layers.h"

namespace myna {

struct CodecDecoderConfig;

// The codec decoder's second half, all convolutions: from a latent row for each frame to samples.
class WaveformDecoder {
 public:
  using Sink = std::function<void(Tensor samples)>;  // [samples, 1], not yet clamped.

  WaveformDecoder(Ops& ops, PastLayout& layout, const Weights& weights, const CodecDecoderConfig& config);

  // Gives the sink the samples in order, piece by piece.
  void operator()(Ops& ops, Tensor past, Tensor latents, const Sink& sink) const {
    decode(ops, past, 0, latents, sink);
  }

 private:
  // Makes `rate` rows of each, and then refines them in place.
  struct Stage {
    CausalConv upsample;
    int rate = 1;
    std::vector<std::function<void(Ops& ops, Tensor past, Tensor x)>> units;
  };

  void decode(Ops& ops, Tensor past, std::size_t index, Tensor x, const Sink& sink) const;

  std::vector<Stage> stages_;
};

}  // namespace myna
