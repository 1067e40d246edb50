#version 460
// Decodes rows of one band of a matrix, with a thread for each run.
#include "common/base.glsl"
#include "products/weights.glsl"

layout(push_constant) uniform Arguments { LookUpArguments a; };

void main() {
  share_levels();
  const int runs = divide_up(a.result.columns, kRunInputs);
  int row, index;
  if (!find_value(a.rows, runs, row, index)) return;
  const int id = Ints(a.ids).at[row] - a.first_output;
  if (id < 0 || id >= a.outputs) return;
  const Run run = fetch_run(advanced(a.weights, id / kStripOutputs, a.strip_bytes), runs, index, id % kStripOutputs);
  [[unroll]] for (int i = 0; i < kRunInputs; ++i) {
    const int column = index * kRunInputs + i;
    if (column < a.result.columns) row_of(a.result, row).at[column] = weight_quad(run, i / 4)[i % 4];
  }
}
