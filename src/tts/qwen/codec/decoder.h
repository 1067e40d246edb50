#pragma once

#include <memory>
#include <span>
#include <vector>

#include "nn/decoder_stack.h"
#include "nn/weights.h"

namespace myna {

// The defaults are those of the released codec.
struct CodecDecoderConfig {
  int codebooks = 16;
  int codebook_size = 2048;
  int codebook_width = 512;  // Entries are half as wide.
  int latent_width = 1024;

  int layers = 8;
  int width = 512;
  int mlp_width = 1024;
  int heads = 16;
  int head_size = 64;
  int window = 72;
  double rope_base = 10000;
  float norm_epsilon = 1e-5F;

  std::vector<int> upsampling_ratios = {2, 2};
  std::vector<int> block_rates = {8, 5, 4, 3};
  int block_width = 1536;  // Each block halves it.
};

// Qwen3-TTS's codes to samples.
class CodecDecoder {
 public:
  // `weights` has the official names, under "decoder". A codebook with no "cluster_usage" is already divided by it.
  CodecDecoder(Ops& ops, const Weights& weights, const CodecDecoderConfig& config);

  const CodecDecoderConfig& config() const;
  int frame_samples() const;

 private:
  friend class CodecStream;
  struct Network;
  std::shared_ptr<const Network> network_;
};

// However the frames are cut into chunks, the samples are those of one pass. A copy goes on from the same point.
class CodecStream {
 public:
  static constexpr int kMaxCopies = 3;  // That are alive at once, the first included.

  CodecStream(Ops& ops, const CodecDecoder& decoder);

  // `codes` is [frames, codebooks]. Appends the samples. Throws if a code is out of range.
  void decode(Ops& ops, std::span<const int> codes, std::vector<float>& samples);

  // The same state as `decode` leaves, at a fraction of the work, for frames whose samples are not wanted.
  void skip(Ops& ops, std::span<const int> codes);

 private:
  template <class Use>
  void advance(Ops& ops, std::span<const int> codes, const Use& use);

  std::shared_ptr<const CodecDecoder::Network> network_;
  Buffer past_;  // Shared between copies until one writes.
  SequenceState attention_;
};

}  // namespace myna
