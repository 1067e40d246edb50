#pragma once

#include <vector>

#include "nn/weights.h"
#include "tts/piper/chunked_pass.h"
#include "tts/piper/speaker_bias.h"

namespace myna::piper {

// HiFi-GAN's generator: each stage upsamples, and then takes the mean of three residual blocks.
class Generator {
 public:
  // The file gives the filters' taps and dilations.
  Generator(const Weights& weights, const ModelFile& file, int width, int speaker_width);

  // [frames, width] to [samples, 1].
  Tensor operator()(ChunkedPass& pass, Tensor z, Tensor speaker) const;

 private:
  // Repeats x += conv(x), or in voices of high quality x += conv(conv(x)), with a leaky ReLU before each.
  struct Block {
    int reach() const;

    // The rows that are due, plus `sum` if it is given.
    Tensor operator()(Ops& ops, Stretch x, Tensor sum) const;

    std::vector<CenteredConv> convs;
    int convs_per_shortcut = 1;
  };

  struct Stage {
    Tensor operator()(ChunkedPass& pass, Tensor x) const;

    Linear upsampler;
    int stride = 0;
    std::vector<Block> blocks;
    int reach = 0;  // Of the block that reaches furthest.
  };

  class Binder;

  CenteredConv pre_, post_;
  SpeakerBias speaker_bias_;
  std::vector<Stage> stages_;
};

}  // namespace myna::piper
