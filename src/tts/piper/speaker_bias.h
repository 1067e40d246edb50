#pragma once

#include <optional>

#include "nn/weights.h"

namespace myna::piper {

// What a layer adds to each of its rows for a speaker. A voice with one speaker has no such layers.
class SpeakerBias {
 public:
  SpeakerBias() = default;
  SpeakerBias(const Weights& weights, int speaker_width, const JoinedPart& part) {
    if (speaker_width > 0) layer_ = weights.joined_linear(speaker_width, {part});
  }

  // One row, as `rows`. Empty without the layer, which an Epilogue takes for nothing to add.
  Tensor operator()(Ops& ops, Tensor speaker, int rows) const {
    return layer_ ? ops.linear(speaker, *layer_).repeated(rows) : Tensor{};
  }

 private:
  std::optional<Linear> layer_;
};

}  // namespace myna::piper
