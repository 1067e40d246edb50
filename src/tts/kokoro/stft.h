#pragma once

#include "nn/weights.h"

namespace myna::kokoro {

// The short-time Fourier transform that the vocoder reads and writes, with a Hann window. It is so short that each way
// is a convolution over rows of kHop samples. A frame holds the real parts and then the imaginary parts.
class Stft {
 public:
  static constexpr int kWindow = 20;
  static constexpr int kHop = 5;
  static constexpr int kBins = kWindow / 2 + 1;

  explicit Stft(const Weights& weights);

  // `samples` are contiguous. Frames are centred on every kHop-th, with the signal reflected at its ends.
  Tensor forward(Ops& ops, Tensor samples) const;

  // As in the ONNX file, the windows' overlap is not divided out, which leaves 1.5 times PyTorch's amplitude.
  Tensor inverse(Ops& ops, Tensor frames) const;

 private:
  Linear analysis_, synthesis_;
};

}  // namespace myna::kokoro
