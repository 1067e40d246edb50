#pragma once

#include <span>
#include <string>
#include <vector>

#include "tts/kokoro/albert.h"
#include "tts/kokoro/layers.h"

namespace myna::kokoro {

// Reads a phrase in a style, and says how long each of its symbols lasts.
class DurationPredictor {
 public:
  DurationPredictor(const Weights& weights, int symbols, int width);

  Tensor encode(Ops& ops, std::span<const int> ids, Tensor style) const;  // [ids, width + kStyleWidth]
  std::vector<float> frames(Ops& ops, Tensor encoded) const;              // Of each id, not yet rounded.

 private:
  struct Layer {
    BidirectionalLstm lstm;
    StyleTarget norm;
  };

  Albert albert_;
  Linear narrowing_;
  std::vector<Layer> layers_;
  BidirectionalLstm lstm_;
  Linear bins_;
};

// Both are [2 frames, 1].
struct Contours {
  Tensor pitch;  // In hertz.
  Tensor energy;
};

class ContourPredictor {
 public:
  ContourPredictor(const Weights& weights, int width);

  // `frame_ids` has the row of `encoded` for each frame.
  Contours operator()(Ops& ops, Tensor encoded, std::span<const int> frame_ids, Tensor style) const;

 private:
  struct Branch {
    Branch(const Weights& weights, const std::string& name, int width);
    Tensor operator()(Ops& ops, Tensor x, Tensor style) const;

    std::vector<StyledBlock> blocks;
    Linear out;
  };

  BidirectionalLstm lstm_;
  Branch pitch_, energy_;
};

}  // namespace myna::kokoro
