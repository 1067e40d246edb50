#pragma once

#include <span>
#include <vector>

#include "asr/options.h"
#include "asr/speakers/networks/sinc_net.h"
#include "nn/lstm_weights.h"

namespace myna {

// pyannote's segmentation 3.0 (Plaquet and Bredin, arXiv 2310.13025). For each frame of a window, it scores each set of
// at most two of three speakers. Those are local: their numbers mean nothing in another window.
class Segmenter {
 public:
  static constexpr int kWindowSamples = 10 * kSpeechRate;
  static constexpr int kFrames = SincNet::frames_of(kWindowSamples);
  static constexpr int kSpeakers = 3;
  static constexpr int kSets = 7;  // Nobody; speakers 0, 1 and 2 alone; 0 and 1; 0 and 2; 1 and 2.

  // The file is pyannote's checkpoint, or its export to ONNX.
  Segmenter(Ops& ops, const ModelFile& file, Precision precision);

  // The sets' probabilities, [windows, kFrames, kSets]. The windows go through the LSTM side by side, which is what
  // makes it quick.
  std::vector<float> operator()(Ops& ops, std::span<const std::span<const float>> windows) const;

 private:
  Segmenter(const Weights& weights, bool is_onnx, Precision precision);

  SincNet sinc_net_;
  std::vector<LstmWeights> lstm_;
  Linear first_, second_, classifier_;
};

}  // namespace myna
