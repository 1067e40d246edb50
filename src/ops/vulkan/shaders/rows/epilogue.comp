#version 460
// A product's whole epilogue, for the cases that the products' own shaders leave out.
#include "common/base.glsl"
#include "common/functions.glsl"

layout(push_constant) uniform Arguments { EpilogueArguments a; };

void main() {
  int row, column;
  if (!find_value(a.rows, a.result.columns, row, column)) return;
  float sum = value_or(a.bias, column, 0) + value_or(a.addend, row, column, 0);
  for (int part = 0; part < a.parts; ++part) sum += row_of(a.sums, part * a.rows + row).at[column];
  sum = activated(a.activation, sum);
  if (a.gate.data != 0) sum *= as_gate(a.activation, row_of(a.gate, row).at[column]);
  row_of(a.result, row).at[column] = sum + value_or(a.residual, row, column, 0);
}
