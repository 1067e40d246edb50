// Reading a row four values at a time, and normalising it with a whole workgroup. The includer declares `kAligned`:
// whether rows and norms start at multiples of 16 bytes, and are whole quads.
#include "common/reduce.glsl"

// Values past the row's end are 0. No load depends on a branch, so those of several calls overlap.
vec4 quad_at(Address row, int column, int columns) {
  if (kAligned) return mix(vec4(0), Quads(row).at[min(column, columns - 4) >> 2], bvec4(column < columns));
  vec4 values;
  [[unroll]] for (int i = 0; i < 4; ++i)
    values[i] = Floats(row).at[min(column + i, columns - 1)];
  return mix(vec4(0), values, lessThan(column + ivec4(0, 1, 2, 3), ivec4(columns)));
}

vec4 centered_quad(Address row, int column, int columns, float mean) {
  const bvec4 exists = lessThan(column + ivec4(0, 1, 2, 3), ivec4(columns));
  precise vec4 centered = quad_at(row, column, columns) - mean;
  return mix(vec4(0), centered, exists);
}

struct Spread {
  float mean, inverse_deviation;
};

float inverse_deviation(float own_squares, int columns, float epsilon) {
  precise float variance = workgroup_sum(own_squares) / float(columns) + epsilon;
  return inversesqrt(variance);
}

Spread spread_of(Address row, int columns, RowNorm norm) {
  precise float mean = 0;
  if (norm.is_centered != 0) {
    float sum = 0;
    for (int column = 4 * thread(); column < columns; column += 4 * kThreads)
      sum = add_products(quad_at(row, column, columns), vec4(1), sum);
    mean = workgroup_sum(sum) / float(columns);
  }
  float squares = 0;
  for (int column = 4 * thread(); column < columns; column += 4 * kThreads) {
    const vec4 centered = centered_quad(row, column, columns, mean);
    squares = add_products(centered, centered, squares);
  }
  return Spread(mean, inverse_deviation(squares, columns, norm.epsilon));
}

vec4 normalized_quad(Address row, int column, int columns, RowNorm norm, Spread spread) {
  precise vec4 values = (quad_at(row, column, columns) - spread.mean) * spread.inverse_deviation;
  values *= quad_at(norm.scale, column, columns);
  if (norm.shift != 0) values += quad_at(norm.shift, column, columns);
  return values;
}
