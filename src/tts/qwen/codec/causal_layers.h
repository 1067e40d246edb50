#pragma once

#include <string_view>

#include "nn/weights.h"

// The codec decoder's layers that look back in time. What they remember of a stream lies in one row of floats, `past`,
// whose initial zeros are the left padding.
namespace myna {

// Where a layer's last input rows lie in the past.
struct History {
  Tensor in(Tensor past) const { return {past.data + offset, rows, channels, channels}; }
  void append(Ops& ops, Tensor past, Tensor x) const;

  int offset = 0;
  int rows = 0;
  int channels = 0;
};

// Lays out the past as layers are loaded, first to last.
struct PastLayout {
  History add(int rows, int channels);

  int floats = 0;
  int frame_rows = 1;  // At the layer that is being loaded.
  double reach = 0;    // In frames, of all the layers so far together.
};

// x + sin^2(alpha x) / beta, as a Prologue takes it.
Buffer load_snake(Ops& ops, const Weights& weights, int channels);

struct CausalConv {
  CausalConv(PastLayout& layout, Linear weights, const ConvShape& form, Buffer snake_before = {});

  Tensor operator()(Ops& ops, Tensor past, Tensor x) const;

  Linear filter;
  ConvShape shape;
  Buffer snake;  // Optional. It comes first.
  History history;
};

struct ConvNextBlock {
  ConvNextBlock(PastLayout& layout, const Weights& weights, int width);

  void operator()(Ops& ops, Tensor past, Tensor x) const;  // In place.

  DepthwiseFilter filter;
  History history;
  Norm norm;
  Linear up, down;
};

struct ResidualUnit {
  ResidualUnit(Ops& ops, PastLayout& layout, const Weights& weights, int width, int dilation);

  void operator()(Ops& ops, Tensor past, Tensor x) const;  // In place.

  CausalConv wide;
  Buffer snake;
  Linear pointwise;
};

}  // namespace myna
