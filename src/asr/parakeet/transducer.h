#pragma once

#include <vector>

#include "asr/parakeet/config.h"
#include "nn/weights.h"

namespace myna {

// The prediction network, an LSTM that reads the text so far, and the joint network, which scores the next token and
// its duration from that and from one frame of the encoder.
//
// A text's state is one row: the prediction as the joint network takes it, and then each layer's hidden state and cell.
class Transducer {
 public:
  Transducer(const Weights& weights, Ops& ops, const ParakeetConfig& config);

  Tensor empty_text() const { return empty_text_; }  // Its state.

  // The encoder's output, as `logits` takes it.
  Tensor project_frames(Ops& ops, Tensor encoded) const { return ops.linear(encoded, from_encoder_); }

  // Appends a token to each row's text, in place.
  void append(Ops& ops, Tensor states, Table<const int> tokens) const;

  Tensor predictions(Tensor states) const { return states.slice_columns(0, width_); }

  // Row by row, the logits of the text tokens, the blank and the durations. It overwrites `frames`.
  Tensor logits(Ops& ops, Tensor frames, Tensor predictions) const;

 private:
  struct Layer {
    Linear input, recurrent;
  };

  int width_;
  Matrix embedding_;
  std::vector<Layer> layers_;
  Linear from_prediction_, from_encoder_, out_;
  Buffer empty_text_;
};

}  // namespace myna
