#pragma once

#include <optional>
#include <vector>

#include "nn/weights.h"

namespace myna {

// The front of CAM++: a small ResNet over time and frequency, which halves the bands three times.
class SpectrogramResNet {
 public:
  static constexpr int kBands = 80;
  static constexpr int kChannels = 32;
  static constexpr int kOutputBands = kBands / 8;

  explicit SpectrogramResNet(const Weights& head);

  // From [frames, kBands] to [frames, kOutputBands x kChannels].
  Tensor operator()(Ops& ops, Tensor spectrogram) const;

 private:
  struct Block {
    Linear first, second;
    std::optional<Linear> shortcut;  // A block that has one halves the bands.
  };

  struct Image;

  static Image blank_image(Ops& ops, int frames, int bands, int channels);
  void clear_padding(Ops& ops, const Image& image) const;
  Image conv2d(Ops& ops, const Image& x, const Linear& filter, int stride, Tensor addend = {}) const;

  Linear stem_;
  std::vector<Block> blocks_;
  Linear last_;
  Buffer zeros_;
};

}  // namespace myna
