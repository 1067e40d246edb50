#pragma once

#include <span>
#include <vector>

#include "asr/parakeet/config.h"
#include "nn/weights.h"

namespace myna {

// A stack of conformer blocks (Gulati et al., arXiv 2005.08100).
class ParakeetEncoder {
 public:
  ParakeetEncoder(const Weights& weights, Ops& ops, const ParakeetConfig& config);

  // Updates x, [frames of all windows, width], in place. No window sees another, and none is padded.
  void operator()(Ops& ops, Tensor x, std::span<const int> lengths) const;

 private:
  struct FeedForward {
    FeedForward(const Weights& block, std::string_view name, int width);

    Norm norm;
    Linear up, down;
  };

  struct Attention {
    Attention(const Weights& block, Ops& ops, Tensor offset_waves, const ParakeetConfig& config);
    void operator()(Ops& ops, Tensor x, std::span<const int> lengths) const;

    Norm norm;
    Linear qkv, out;
    OffsetKeys offsets;
  };

  struct Convolution {
    Convolution(const Weights& block, Ops& ops, const ParakeetConfig& config);
    void operator()(Ops& ops, Tensor x, Table<const int> neighbours) const;

    Norm norm;
    Linear value, gate, out;
    DepthwiseFilter depthwise;  // With the batch norm that follows it folded in.
  };

  struct Block {
    FeedForward first;
    Attention attention;
    Convolution convolution;
    FeedForward second;
    Norm norm;
  };

  Tensor add_half(Ops& ops, Tensor x, const FeedForward& feed_forward) const;  // x + feed_forward(x) / 2

  int taps_;
  Buffer halves_;  // [1, width], all 0.5.
  std::vector<Block> blocks_;
};

}  // namespace myna
