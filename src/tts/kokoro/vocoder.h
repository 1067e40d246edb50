#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "tts/kokoro/layers.h"
#include "tts/kokoro/stft.h"

namespace myna::kokoro {

// iSTFTNet (Kaneko et al., arXiv 2203.02395). Each of two stages upsamples, adds the excitation's spectrum, and takes
// the mean of three residual blocks. The result is a spectrum too.
class Vocoder {
 public:
  class Pass;

  Vocoder(const Weights& weights, int width);

 private:
  // Repeats x += conv(conv(x)) three times, with AdaIN and Snake before each convolution.
  class Block {
   public:
    Block(const Weights& weights, int channels, int taps);

    void add_to(Tensor sum, Ops& ops, Tensor x, Tensor style) const;

   private:
    struct Layer {
      void operator()(Ops& ops, Tensor x, Tensor style, const Epilogue& epilogue, Tensor out) const;

      StyleTarget norm;
      Buffer snake;
      Linear filter;
      ConvShape shape;
    };

    std::vector<std::array<Layer, 2>> pairs_;
  };

  struct StageShape;

  struct Stage {
    Stage(const Weights& weights, int index, int in, const StageShape& shape);

    int stride;
    Linear upsampler;
    ConvShape source_shape;
    Linear source_filter;
    Block source_block;
    std::vector<Block> blocks;
  };

  Stft stft_;
  std::vector<Stage> stages_;
  Linear post_;
};

// One phrase on its way through the vocoder. AdaIN needs all of the phrase's rows, so a step is a block, not a chunk.
class Vocoder::Pass {
 public:
  // `features` is [2 frames, width]. `ops`, `vocoder` and `style` outlive the pass.
  Pass(Ops& ops, const Vocoder& vocoder, Tensor features, Tensor excitation, Tensor style);

  bool done() const { return stage_ == vocoder_.stages_.size(); }
  void step();
  std::vector<float> samples();  // Once it is done.

 private:
  void start_stage(const Stage& stage);

  Ops& ops_;
  const Vocoder& vocoder_;
  Tensor style_;
  Buffer source_;     // The excitation's magnitudes and phases.
  Buffer upsampled_;  // Empty between stages.
  Tensor input_;      // The part of it that the stage's blocks read.
  Buffer output_;
  std::size_t stage_ = 0, block_ = 0;
};

}  // namespace myna::kokoro
