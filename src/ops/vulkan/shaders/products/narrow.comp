#version 460
// Lays out the rows of a larger product, with a workgroup for each. A row is normalised, or unfolded from a
// convolution's taps, and padded with zeros. As F16, it is also scaled by a power of two, whose inverse is its factor.
#include "common/base.glsl"
#include "common/taps.glsl"

layout(constant_id = 2) const bool kAligned = false;
layout(constant_id = 3) const bool kAsHalves = false;
layout(constant_id = 4) const bool kUnfolds = false;
layout(push_constant) uniform Arguments { NarrowArguments a; };

#include "common/norms.glsl"

int row;
Spread spread;

// The address of one value of the unfolded row, or 0 for padding.
Address unfolded(int column) {
  const int tap = column / a.x.columns;
  const int source = tap < a.taps.count ? row_under(a.taps, row, tap) : -1;
  return source < 0 ? 0 : row_address(a.x, source) + uint(4 * (column - tap * a.x.columns));
}

vec4 quad_from(int column) {
  if (!kUnfolds) {
    const Address x = row_address(a.x, row);
    return a.norm.scale == 0 ? quad_at(x, column, a.x.columns)
                             : normalized_quad(x, column, a.x.columns, a.norm, spread);
  }
  if (kAligned) {
    const Address quad = unfolded(column);
    return quad == 0 ? vec4(0) : Quads(quad).at[0];
  }
  vec4 values;
  [[unroll]] for (int i = 0; i < 4; ++i)
    values[i] = value_or(unfolded(column + i), 0, 0);
  return values;
}

void main() {
  const int index = int(gl_WorkGroupID.x), quads = a.padded_inputs / 4;
  row = a.first_row + index;
  if (a.norm.scale != 0) spread = spread_of(row_address(a.x, row), a.x.columns, a.norm);
  if (!kAsHalves) {
    Quads narrowed = Quads(advanced(a.narrowed, index, 4 * a.padded_inputs));
    for (int quad = thread(); quad < quads; quad += kThreads) narrowed.at[quad] = quad_from(4 * quad);
    return;
  }

  uint largest = 0;
  for (int quad = thread(); quad < quads; quad += kThreads)
    largest = max(largest, largest_magnitude_bits(quad_from(4 * quad)));
  const vec2 scaling = half_scaling(uint(workgroup_max(float(largest >> 23))) << 23);
  WordPairs narrowed = WordPairs(advanced(a.narrowed, index, 2 * a.padded_inputs));
  for (int quad = thread(); quad < quads; quad += kThreads) {
    const vec4 values = quad_from(4 * quad) * scaling.x;
    narrowed.at[quad] = uvec2(to_halves(values.xy), to_halves(values.zw));
  }
  if (thread() == 0) Floats(a.factors).at[index] = scaling.y;
}
