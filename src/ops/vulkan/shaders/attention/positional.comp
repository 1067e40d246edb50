#version 460
// Attention with Shaw's relative positions or with Transformer-XL's. A workgroup takes one head of one query, and the
// keys in rounds of one for each thread.
#include "common/base.glsl"
#include "common/reduce.glsl"

layout(constant_id = 2) const bool kHasOffsets = false;  // Transformer-XL's.
layout(push_constant) uniform Arguments { PositionalArguments a; };

shared float by_content[kLargestPositionalHead], by_position[kLargestPositionalHead];
shared float weights[kThreads];

int row, first_column;

// The row of Shaw's positions for a key, or -1 beyond their reach. The host passes their number as their columns.
int position_of(int key) {
  const int reach = a.position_keys.columns / 2;
  return abs(key - row) <= reach ? key - row + reach : -1;
}

float score_of(int key) {
  Floats channels = row_of(a.keys, key);
  const int position = position_of(key);
  float sum = 0;
  for (int i = 0; i < a.head_size; ++i) {
    sum += by_content[i] * channels.at[first_column + i];
    if (kHasOffsets) {
      sum += by_position[i] * row_of(a.position_keys, first_column + i).at[position];
    } else if (position >= 0) {
      sum += by_position[i] * row_of(a.position_keys, position).at[i];
    }
  }
  return sum / sqrt(float(a.head_size));
}

void main() {
  row = workgroup();
  first_column = int(gl_WorkGroupID.z) * a.head_size;
  if (row >= a.rows) return;
  int begin = 0, end = kHasOffsets ? 0 : a.rows;
  for (int i = 0; kHasOffsets && end <= row; ++i) {
    begin = end;
    end += Ints(a.sequences).at[2 * i + 1];
  }
  const bool has_channel = thread() < a.head_size;
  const int column = first_column + thread();
  if (has_channel) {
    by_content[thread()] = row_of(a.queries, row).at[column] + value_or(a.content_bias, column, 0);
    by_position[thread()] = row_of(a.queries, row).at[column] + value_or(a.offset_bias, column, 0);
  }
  barrier();

  float largest = kLowest, total = 0, sum = 0;
  for (int first = begin; first < end; first += kThreads) {
    const float score = first + thread() < end ? score_of(first + thread()) : kLowest;
    const float found = max(largest, workgroup_max(score)), fading = exp(largest - found);
    largest = found;
    weights[thread()] = exp(score - largest);
    total = total * fading + workgroup_sum(weights[thread()]);
    sum *= fading;
    for (int key = first; key < min(end, first + kThreads) && has_channel; ++key) {
      float value = row_of(a.values, key).at[column];
      if (!kHasOffsets && position_of(key) >= 0) value += row_of(a.position_values, position_of(key)).at[thread()];
      sum += weights[key - first] * value;
    }
  }
  if (has_channel) row_of(a.result, row).at[column] = sum / total;
}
