#pragma once

#include <optional>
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
  // x + outer(inner(x)), with a leaky ReLU before each. Only voices of high quality have the inner one.
  struct Unit {
    // `sum`, if given, is added too. It must not lag the result.
    Tensor operator()(ChunkedPass& pass, Tensor x, Tensor sum) const;

    std::optional<CenteredConv> inner;
    CenteredConv outer;
  };
  using Block = std::vector<Unit>;

  struct Stage {
    Tensor operator()(ChunkedPass& pass, Tensor x) const;

    Linear upsampler;
    int stride = 0;
    std::vector<Block> blocks;  // By their reach, shortest first.
  };

  class Binder;

  CenteredConv pre_, post_;
  SpeakerBias speaker_bias_;
  std::vector<Stage> stages_;
};

}  // namespace myna::piper
