#version 460
// Merges the moments that pool.comp found for a column, and works out its scale and its shift. A workgroup a column.
#include "common/base.glsl"
#include "common/reduce.glsl"

layout(push_constant) uniform Arguments { InstanceNormArguments a; };

float rows_in(int part) { return float(min(kMomentRows, a.rows - part * kMomentRows)); }

void main() {
  const int column = int(gl_WorkGroupID.x), parts = divide_up(a.rows, kMomentRows);
  float sum = 0, squares = 0;
  for (int part = thread(); part < parts; part += kThreads)
    sum += rows_in(part) * row_of(a.moments, 2 * part).at[column];
  const float mean = workgroup_sum(sum) / float(a.rows);
  for (int part = thread(); part < parts; part += kThreads) {
    const float distance = row_of(a.moments, 2 * part).at[column] - mean;
    squares += row_of(a.moments, 2 * part + 1).at[column] + rows_in(part) * distance * distance;
  }
  const float scale = row_of(a.target, 0).at[column] / sqrt(workgroup_sum(squares) / float(a.rows) + a.epsilon);
  if (thread() != 0) return;
  row_of(a.result, 0).at[column] = scale;
  row_of(a.result, 1).at[column] = row_of(a.target, 1).at[column] - mean * scale;
}
