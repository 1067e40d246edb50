#version 460
// A convolution in which each channel has its own filter.
#include "common/base.glsl"
#include "common/functions.glsl"
#include "common/taps.glsl"

layout(push_constant) uniform Arguments { DepthwiseArguments a; };

void main() {
  int row, column;
  if (!find_value(a.rows, a.x.columns, row, column)) return;
  float sum = Floats(a.bias).at[column];
  for (int tap = 0; tap < a.taps.count; ++tap) {
    const int source = a.sources == 0 ? row_under(a.taps, row, tap) : Ints(a.sources).at[row * a.taps.count + tap];
    if (source >= 0) sum += row_of(a.x, source).at[column] * row_of(a.weights, tap).at[column];
  }
  row_of(a.result, row).at[column] = activated(a.activation, sum);
}
