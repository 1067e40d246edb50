#version 460
// What a convolution does to its input first.
#include "common/base.glsl"
#include "common/functions.glsl"

layout(push_constant) uniform Arguments { PrologueArguments a; };

void main() {
  int row, column;
  if (!find_value(a.rows, a.x.columns, row, column)) return;
  float x = row_of(a.x, row).at[column];
  if (a.affine.data != 0) x = fma(x, row_of(a.affine, 0).at[column], row_of(a.affine, 1).at[column]);
  if (a.activation == kSnake) {
    const float sine = cosine_and_sine(row_of(a.snake, 0).at[column] * x).y;
    x += row_of(a.snake, 1).at[column] * sine * sine;
  } else if (a.activation != 0 && x < 0) {
    x = a.activation == kLeakyRelu ? a.slope * x : expm1(x);
  }
  row_of(a.result, row).at[column] = x;
}
