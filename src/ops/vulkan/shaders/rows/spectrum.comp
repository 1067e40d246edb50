#version 460
// Ops on spectra, with a thread for each value of the result.
#include "common/base.glsl"
#include "common/functions.glsl"

layout(constant_id = 2) const int kOperation = kPower;
layout(push_constant) uniform Arguments { SpectrumArguments a; };

const float kPhaseMargin = 1e-3;

float level_at(int row, int column) {
  const float least = max(a.least, Floats(a.largest).at[0] * a.least_share);
  return log(max(least, row < a.input_rows ? row_of(a.x, row).at[column] : 0)) * a.slope + a.offset;
}

float result_at(int row, int column) {
  if (kOperation == kLogPower) return level_at(row, column);
  const int bins = a.x.columns / 2, bin = column % bins;
  const vec2 z = vec2(row_of(a.x, row).at[bin], row_of(a.x, row).at[bins + bin]);
  if (kOperation == kPredicted) return exp(z.x) * cosine_and_sine(cosine_and_sine(z.y).y)[column / bins];
  if (kOperation == kPower) return dot(z, z);
  if (column < bins) return length(z);
  const float phase = z == vec2(0) ? 0 : phase_of(z);
  return phase < kPhaseMargin - kPi ? phase + 2 * kPi : phase;
}

void main() {
  int row, column;
  const bool has_value = find_value(a.rows, a.result.columns, row, column);
  if (kOperation == kLargestPower) {
    // Positive floats are ordered like their bits.
    const float largest = subgroupMax(has_value ? max(0, row_of(a.x, row).at[column]) : 0);
    if (lane() == 0) atomicMax(Ints(a.largest).at[0], floatBitsToInt(largest));
  } else if (has_value) {
    row_of(a.result, row).at[column] = result_at(row, column);
  }
}
