#version 460
// Small ops with a thread for each value of the result.
#include "common/base.glsl"
#include "common/functions.glsl"

layout(constant_id = 2) const int kOperation = kCopy;
layout(push_constant) uniform Arguments { EachArguments a; };

// `x` holds the gates, and `y` the cells.
float step_lstm(int row, int column) {
  vec4 gates;
  [[unroll]] for (int i = 0; i < 4; ++i)
    gates[i] = row_of(a.x, row).at[i * a.result.columns + column];
  float cell = row_of(a.y, row).at[column];
  const float hidden = lstm_unit(gates, cell);
  row_of(a.y, row).at[column] = cell;
  return hidden;
}

// `x` holds the frequencies, and the table the positions.
float rotary_part(int row, int column) {
  const vec2 turn = cosine_and_sine(float(Ints(a.table).at[row]) * row_of(a.x, 0).at[column % a.x.columns]);
  return a.factor * (column < a.x.columns ? turn.x : turn.y);
}

float result_at(int row, int column) {
  if (kOperation == kLstmStep) return step_lstm(row, column);
  if (kOperation == kRotaryAngles) return rotary_part(row, column);
  const float x = row_of(a.x, kOperation == kGather ? Ints(a.table).at[row] : row).at[column];
  if (kOperation == kAdd) return x + row_of(a.y, row).at[column];
  if (kOperation == kMultiply) return x * row_of(a.y, row).at[a.y.columns == 1 ? 0 : column];
  return kOperation == kScale ? x * a.factor : x;
}

void main() {
  int row, column;
  if (find_value(a.rows, a.result.columns, row, column)) row_of(a.result, row).at[column] = result_at(row, column);
}
