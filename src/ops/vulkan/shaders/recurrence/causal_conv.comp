#version 460
// A workgroup takes `kCausalChannels` channels of one sequence, and its threads share the rows.
#include "common/base.glsl"
#include "common/functions.glsl"
#include "recurrence/states.glsl"

layout(push_constant) uniform Arguments { CausalConvArguments a; };

// The rows before the first are the state's.
float input_at(RecurrentSequence sequence, int row, int channel) {
  if (row >= 0) return row_of(a.x, sequence.first_row + row).at[channel];
  return Floats(sequence.state).at[(a.taps - 1 + row) * a.x.columns + channel];
}

void main() {
  const RecurrentSequence sequence = own_sequence(a.states);
  const int channel = int(gl_WorkGroupID.x) * kCausalChannels + thread() % kCausalChannels;
  const int share = thread() / kCausalChannels, lookback = a.taps - 1;
  for (int row = share; row < sequence.rows && channel < a.x.columns; row += kThreads / kCausalChannels) {
    float sum = value_or(a.bias, channel, 0);
    for (int tap = 0; tap < a.taps; ++tap)
      sum += input_at(sequence, row - lookback + tap, channel) * row_of(a.weights, tap).at[channel];
    row_of(a.result, sequence.first_row + row).at[channel] = activated(a.activation, sum);
  }
  barrier();
  for (int kept = 0; kept < lookback && share == 0 && channel < a.x.columns; ++kept)
    Floats(sequence.state).at[kept * a.x.columns + channel] =
        input_at(sequence, sequence.rows - lookback + kept, channel);
}
