#version 460
// Mamba's scan. `kStateLanes` threads keep one channel's state in their registers.
#include "common/base.glsl"
#include "common/functions.glsl"
#include "recurrence/states.glsl"

layout(constant_id = 2) const int kStateSize = 16;
layout(constant_id = 3) const bool kSharesRate = false;  // Whether all of a head's state decays at one rate.
layout(push_constant) uniform Arguments { ScanArguments a; };

const int kOwn = (kStateSize + kStateLanes - 1) / kStateLanes;

int entry(int i) { return i * kStateLanes + thread() % kStateLanes; }
bool exists(int i) { return kStateSize % kStateLanes == 0 || entry(i) < kStateSize; }

void main() {
  const RecurrentSequence sequence = own_sequence(a.states);
  const int channel = int(gl_GlobalInvocationID.x) / kStateLanes, channels = a.x.columns;
  if (channel >= channels) return;
  const int head = channel / a.head_size, first_b = channel / (channels / a.groups) * kStateSize;
  Floats stored = Floats(advanced(sequence.state, channel, 4));
  float state[kOwn], rates[kOwn];
  [[unroll]] for (int i = 0; i < kOwn; ++i) {
    state[i] = exists(i) ? stored.at[entry(i) * channels] : 0;
    rates[i] = row_of(a.decay_rate, kSharesRate || !exists(i) ? 0 : entry(i)).at[head];
  }

  for (int row = sequence.first_row; row < sequence.first_row + sequence.rows; ++row) {
    Floats b_and_c = row_of(a.b_and_c, row);
    const float x = row_of(a.x, row).at[channel];
    const float time = softplus(row_of(a.steps, row).at[head] + Floats(a.step_bias).at[head]);
    float found = 0;
    [[unroll]] for (int i = 0; i < kOwn; ++i) {
      if (!exists(i)) continue;
      state[i] = fma(exp(time * rates[kSharesRate ? 0 : i]), state[i], time * x * b_and_c.at[first_b + entry(i)]);
      found += state[i] * b_and_c.at[a.groups * kStateSize + first_b + entry(i)];
    }
    found = quad_sum(found) + Floats(a.skip).at[head] * x;
    if (thread() % kStateLanes == 0) row_of(a.result, row).at[channel] = found;
  }
  [[unroll]] for (int i = 0; i < kOwn; ++i) {
    if (exists(i)) stored.at[entry(i) * channels] = state[i];
  }
}
