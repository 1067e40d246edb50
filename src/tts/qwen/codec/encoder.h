#pragma once

#include <memory>
#include <span>
#include <vector>

#include "nn/weights.h"

namespace myna {

// The defaults are those of the released codec.
struct CodecEncoderConfig {
  int filters = 64;                        // Each stage doubles them.
  std::vector<int> ratios = {8, 6, 5, 4};  // The stages' strides, from the last.

  int layers = 8;
  int width = 512;
  int mlp_width = 2048;
  int heads = 8;
  int head_size = 64;
  double rope_base = 10000;
  float norm_epsilon = 1e-5F;

  int codebooks = 16;
  int codebook_size = 2048;
  int codebook_width = 256;
};

// Samples to Qwen3-TTS's codes: the encoding half of Mimi, arXiv 2410.00037.
class CodecEncoder {
 public:
  // Attention reaches back to the first sample, so time grows with the square of the length.
  static constexpr int kMaxFrames = 7500;  // Ten minutes.
  static constexpr int kRowsPerFrame = 2;  // Before the last convolution.

  // `weights` has the official names, under "encoder".
  CodecEncoder(Ops& ops, const Weights& weights, const CodecEncoderConfig& config);

  const CodecEncoderConfig& config() const;
  int frame_samples() const;

  // [frames, codebooks]. The last frame may be partly filled.
  std::vector<int> encode(Ops& ops, std::span<const float> samples) const;

 private:
  struct Network;
  std::shared_ptr<const Network> network_;
};

}  // namespace myna
