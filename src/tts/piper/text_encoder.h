#pragma once

#include <span>
#include <vector>

#include "nn/weights.h"

namespace myna::piper {

// A transformer over phoneme ids, with relative positions and norms after each sublayer.
class TextEncoder {
 public:
  struct Output {
    Tensor hidden;  // [ids, width]
    Tensor prior;   // [ids, 2 width]: the mean of each id's latent frames, and then the log of their deviation.
  };

  TextEncoder(const Weights& weights, int width);

  int symbols() const { return embedding_->outputs; }
  Output operator()(Ops& ops, std::span<const int> ids) const;

 private:
  struct Block {
    Block(const Weights& weights, int index, int width);
    void operator()(Ops& ops, Tensor x) const;

    Linear qkv, attention_out, up, down;
    RelativePositions positions;
    Norm attention_norm, mlp_norm;
  };

  Matrix embedding_;
  std::vector<Block> blocks_;
  Linear to_prior_;
};

}  // namespace myna::piper
