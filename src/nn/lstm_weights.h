#pragma once

#include "nn/weights.h"

namespace myna {

// One layer of a bidirectional LSTM, with its gates in the order that `Ops` takes. `width` is that of one direction.
struct LstmWeights {
  static LstmWeights from_onnx(const Weights& layer, int in, int width, Precision of_recurrent);
  static LstmWeights from_pytorch(const Weights& lstm, int layer, int in, int width);

  Linear input;  // The gates of both directions, with all the biases.
  Matrix forward, backward;
};

}  // namespace myna
