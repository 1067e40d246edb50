#pragma once

#include <span>
#include <vector>

#include "asr/speakers/networks/spectrogram_resnet.h"
#include "dsp/mel_spectrogram.h"

namespace myna {

// 3D-Speaker's CAM++ (Wang et al., arXiv 2303.00332), which turns speech into a vector that stands for the voice. It is
// a densely connected time-delay network, each of whose layers is gated by its context.
class SpeakerEmbedder {
 public:
  static constexpr int kLeastSamples = 1600;

  SpeakerEmbedder(Ops& ops, const ModelFile& file, Precision precision);

  std::vector<float> operator()(Ops& ops, std::span<const float> samples) const;  // At kSpeechRate.

 private:
  struct Contexts;

  // It reads all the channels before its own.
  struct DenseLayer {
    DenseLayer(const Weights& layer, int in);
    void operator()(Ops& ops, Tensor x, int dilation, const Contexts& contexts, Tensor out) const;

    Buffer norm;
    Linear bottleneck, local, gate_down, gate_up;
  };

  struct DenseBlock {
    std::vector<DenseLayer> layers;
    int dilation = 1;
    Buffer transition_norm;
    Linear transition;  // It halves the channels.
  };

  SpeakerEmbedder(Ops& ops, const Weights& weights);

  Tensor features(Ops& ops, std::span<const float> samples) const;

  MelSpectrogram spectrogram_;
  SpectrogramResNet front_;
  Linear time_delay_;
  std::vector<DenseBlock> blocks_;
  Buffer last_norm_;
  Linear output_;
};

}  // namespace myna
