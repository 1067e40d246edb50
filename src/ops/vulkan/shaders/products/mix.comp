#version 460
// Adds the outputs of a row's experts to it, each by its share.
#include "common/base.glsl"

layout(push_constant) uniform Arguments { MixArguments a; };

void main() {
  int row, column;
  if (!find_value(a.rows, a.sum.columns, row, column)) return;
  float sum = row_of(a.sum, row).at[column];
  for (int slot = row * a.active_experts; slot < (row + 1) * a.active_experts; ++slot)
    sum += Floats(a.shares).at[slot] * row_of(a.outputs, slot).at[column];
  row_of(a.sum, row).at[column] = sum;
}
