#pragma once

#include <span>

#include "nn/weights.h"

namespace myna::kokoro {

// PL-BERT: an ALBERT that reads phonemes. It runs one layer twelve times.
class Albert {
 public:
  static constexpr int kPositions = 512;

  Albert(const Weights& weights, int symbols);

  int width() const { return widening_.weights->outputs; }
  Tensor operator()(Ops& ops, std::span<const int> ids) const;

 private:
  Buffer words_, positions_, types_;
  Norm embedding_norm_, attention_norm_, output_norm_;
  Linear widening_, qkv_, attention_out_, up_, down_;
};

}  // namespace myna::kokoro
