#version 460
// A workgroup takes one range of rows and `kPooledColumns` columns. Several threads share a column.
#include "common/base.glsl"

layout(push_constant) uniform Arguments { PoolArguments a; };

const int kShares = kThreads / kPooledColumns;
shared float of_threads[kThreads];

float combined(float own, bool is_sum) {
  barrier();
  of_threads[thread()] = own;
  barrier();
  float result = of_threads[thread() % kPooledColumns];
  for (int share = 1; share < kShares; ++share) {
    const float other = of_threads[share * kPooledColumns + thread() % kPooledColumns];
    result = is_sum ? result + other : max(result, other);
  }
  return result;
}

void main() {
  const int index = workgroup(), share = thread() / kPooledColumns;
  if (index >= a.count) return;
  const int own_column = int(gl_WorkGroupID.z) * kPooledColumns + thread() % kPooledColumns;
  const int column = min(own_column, a.x.columns - 1);
  const int first = a.ranges == 0 ? index * kMomentRows : Ints(a.ranges).at[2 * index];
  const int rows = a.ranges == 0 ? min(kMomentRows, a.rows - first) : Ints(a.ranges).at[2 * index + 1];
  const bool is_sum = a.statistic != kLargest && a.statistic != kLargestMagnitude;

  float found = is_sum ? 0 : kMinusInfinity;
  for (int row = share; row < rows; row += kShares) {
    const float x = row_of(a.x, first + row).at[column];
    found = is_sum ? found + x : max(found, a.statistic == kLargest ? x : abs(x));
  }
  found = combined(found, is_sum) / float(is_sum ? rows : 1);

  float squares = 0;
  if (a.statistic == kDeviation || a.statistic == kMoments) {
    for (int row = share; row < rows; row += kShares) {
      const float deviation = row_of(a.x, first + row).at[column] - found;
      squares += deviation * deviation;
    }
    squares = combined(squares, true);
  }

  if (share != 0 || own_column != column) return;
  if (a.statistic == kMoments) {
    row_of(a.result, 2 * index).at[column] = found;
    row_of(a.result, 2 * index + 1).at[column] = squares;
  } else {
    row_of(a.result, index).at[column] = a.statistic == kDeviation ? sqrt(squares / float(max(1, rows - 1))) : found;
  }
}
