#pragma once

#include <initializer_list>
#include <optional>
#include <span>

#include "nn/lstm_weights.h"

// The layers that several parts of Kokoro's network have. It is StyleTTS 2 (Li et al., arXiv 2306.07691).
namespace myna::kokoro {

inline constexpr int kStyleWidth = 128;
inline constexpr int kMaxWidth = 2048;
inline constexpr Prologue kLeaky{.activation = InputActivation::leaky_relu, .slope = 0.2F};

// A convolution that keeps the number of rows.
constexpr ConvShape centered(int taps, int dilation = 1) {
  return {
      .taps = taps, .dilation = dilation, .left_padding = taps / 2 * dilation, .right_padding = taps / 2 * dilation};
}

Tensor join_columns(Ops& ops, std::initializer_list<Tensor> parts);

// A copy that outlives the step which made it.
Buffer kept(Ops& ops, Tensor x);

// The deviation and the mean that a style gives each channel of a norm.
class StyleTarget {
 public:
  StyleTarget(const Weights& weights, int channels);

  Tensor operator()(Ops& ops, Tensor style) const;  // [2, channels]

  // Adaptive instance normalisation of x, and then `activation`, as the prologue of the convolution that reads x.
  Prologue adain(Ops& ops, Tensor x, Tensor style, Prologue activation) const;

 private:
  Linear layer_;
};

class BidirectionalLstm {
 public:
  BidirectionalLstm(const Weights& weights, int in, int out);

  Tensor operator()(Ops& ops, Tensor x, const Prologue& prologue = {}) const;

  // Over the sequence of these rows of x, which may repeat.
  Tensor operator()(Ops& ops, Tensor x, std::span<const int> rows, const Prologue& prologue = {}) const;

 private:
  LstmWeights layer_;
};

// Two convolutions, each after AdaIN, beside a shortcut.
class StyledBlock {
 public:
  enum class Rows : bool { kept, doubled };

  StyledBlock(const Weights& weights, int in, int out, Rows rows = Rows::kept);

  Tensor operator()(Ops& ops, Tensor x, Tensor style) const;

 private:
  Tensor upsample(Ops& ops, Tensor x) const;

  StyleTarget first_norm_, second_norm_;
  Linear first_, second_;
  std::optional<Linear> shortcut_;
  std::optional<DepthwiseFilter> upsampler_;
};

}  // namespace myna::kokoro
