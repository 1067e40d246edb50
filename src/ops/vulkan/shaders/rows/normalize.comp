#version 460
// A norm or a softmax, with a workgroup for each row.
#include "common/base.glsl"

const bool kAligned = false;
#include "common/norms.glsl"

layout(push_constant) uniform Arguments { NormalizeArguments a; };

void normalize_row(Address x, Floats result) {
  const Spread spread = spread_of(x, a.x.columns, a.norm);
  for (int column = 4 * thread(); column < a.x.columns; column += 4 * kThreads) {
    const vec4 values = normalized_quad(x, column, a.x.columns, a.norm, spread);
    [[unroll]] for (int i = 0; i < 4; ++i) {
      if (column + i < a.x.columns) result.at[column + i] = values[i];
    }
  }
}

void soften_row(Floats x, Floats result) {
  float largest = kLowest, sum = 0;
  for (int i = thread(); i < a.x.columns; i += kThreads) largest = max(largest, x.at[i]);
  largest = workgroup_max(largest);
  for (int i = thread(); i < a.x.columns; i += kThreads) sum += exp(x.at[i] - largest);
  sum = workgroup_sum(sum);
  for (int i = thread(); i < a.x.columns; i += kThreads) result.at[i] = exp(x.at[i] - largest) / sum;
}

void main() {
  const int row = workgroup();
  if (row >= a.rows) return;
  if (a.norm.scale != 0) {
    normalize_row(row_address(a.x, row), row_of(a.result, row));
  } else {
    soften_row(row_of(a.x, row), row_of(a.result, row));
  }
}
