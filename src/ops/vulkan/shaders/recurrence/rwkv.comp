#version 460
// RWKV 7's recurrence. A workgroup takes one head, and a thread keeps one column of its state in its registers.
#include "common/base.glsl"
#include "common/functions.glsl"
#include "common/reduce.glsl"
#include "recurrence/states.glsl"

layout(constant_id = 2) const int kHeadSize = 64;
layout(push_constant) uniform Arguments { RwkvArguments a; };
layout(buffer_reference, buffer_reference_align = 8) readonly buffer Parameters { RwkvParameters of; };

const float kFastestDecay = 0.606531;

shared float removed[kThreads];
shared vec4 terms[kThreads];  // Of each key channel: its decay, its removal times its rate, its key, its receptance.

void main() {
  const RecurrentSequence sequence = own_sequence(a.states);
  const RwkvParameters rule = Parameters(a.parameters).of;
  const bool is_used = thread() < kHeadSize;
  const int column = min(thread(), kHeadSize - 1), first = int(gl_WorkGroupID.x) * kHeadSize, channel = first + column;
  Floats stored = Floats(advanced(sequence.state, first * kHeadSize + column, 4));
  float state[kHeadSize];
  [[unroll]] for (int i = 0; i < kHeadSize; ++i)
    state[i] = stored.at[i * kHeadSize];

  for (int row = sequence.first_row; row < sequence.first_row + sequence.rows; ++row) {
    const float key = is_used ? row_of(a.keys, row).at[channel] : 0, value = row_of(a.values, row).at[channel];
    const float rate = sigmoid(row_of(a.rates, row).at[channel]), receptance = row_of(a.receptances, row).at[channel];
    const float written = key * (1 + (rate - 1) * Floats(rule.rate_mix).at[channel]);
    float removal = key * Floats(rule.removal_scale).at[channel];
    const vec4 sums =
        workgroup_sum(vec4(removal * removal, receptance * written * Floats(rule.bonus).at[channel], 0, 0));
    removal /= max(sqrt(sums.x), 1e-12);
    removed[thread()] = removal;
    terms[thread()] =
        vec4(exp(-kFastestDecay * sigmoid(row_of(a.decays, row).at[channel])), removal * rate, written, receptance);
    barrier();

    float recalled = 0, found = 0;
    [[unroll]] for (int i = 0; i < kHeadSize; ++i)
      recalled += state[i] * removed[i];
    [[unroll]] for (int i = 0; i < kHeadSize; ++i) {
      state[i] = terms[i].x * state[i] - recalled * terms[i].y + terms[i].z * value;
      found += state[i] * terms[i].w;
    }
    found -= workgroup_sum(is_used ? found : 0) / float(kHeadSize);
    found *= inversesqrt(workgroup_sum(is_used ? found * found : 0) / float(kHeadSize) + rule.norm.epsilon);
    if (is_used)
      row_of(a.result, row).at[channel] =
          found * Floats(rule.norm.scale).at[channel] + Floats(rule.norm.shift).at[channel] + sums.y * value;
  }
  if (!is_used) return;
  [[unroll]] for (int i = 0; i < kHeadSize; ++i)
    stored.at[i * kHeadSize] = state[i];
}
