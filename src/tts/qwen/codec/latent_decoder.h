#pragma once

#include <span>

#include "nn/decoder_stack.h"
#include "tts/qwen/codec/causal_layers.h"

namespace myna {

struct CodecDecoderConfig;

// The codec decoder's first half, at the rate of frames: the codebooks, a convolution and a transformer.
class LatentDecoder {
 public:
  LatentDecoder(Ops& ops, PastLayout& layout, const Weights& weights, const CodecDecoderConfig& config);

  const DecoderStack& stack() const { return stack_; }

  // From [frames, codebooks] to [frames, latent width].
  Tensor operator()(Ops& ops, Tensor past, SequenceState& attention, std::span<const int> codes) const;

 private:
  Tensor dequantize(Ops& ops, std::span<const int> codes) const;

  Buffer codebooks_;          // The entries of all codebooks, one book after another.
  DepthwiseFilter rest_sum_;  // It adds up one entry of each codebook but the first.
  Linear first_projection_, rest_projection_;
  CausalConv convolution_;
  Linear input_;
  DecoderStack stack_;
  Norm norm_;
  Linear output_;
};

}  // namespace myna
