#pragma once

#include <span>
#include <vector>

#include "tts/kokoro/prosody.h"

namespace myna::kokoro {

// What each symbol sounds like in its context, whoever says it.
class TextEncoder {
 public:
  TextEncoder(const Weights& weights, int symbols, int width);

  Tensor operator()(Ops& ops, std::span<const int> ids) const;

 private:
  struct Layer {
    Linear filter;
    Norm norm;
  };

  Buffer embedding_;
  std::vector<Layer> layers_;
  BidirectionalLstm lstm_;
};

// Joins the frames' text to the contours and the speaker's timbre.
class Decoder {
 public:
  Decoder(const Weights& weights, int width);

  // [frames, width] to [2 frames, width].
  Tensor operator()(Ops& ops, Tensor text, const Contours& contours, Tensor style) const;

 private:
  Linear pitch_filter_, energy_filter_, text_summary_;
  StyledBlock first_;
  std::vector<StyledBlock> blocks_;
};

}  // namespace myna::kokoro
