#version 460
// Gated DeltaNet. `kStateLanes` threads keep one column of one head's state in their registers.
#include "common/base.glsl"
#include "common/functions.glsl"
#include "recurrence/states.glsl"

layout(constant_id = 2) const int kKeySize = 128;
layout(push_constant) uniform Arguments { DeltaRuleArguments a; };

const int kOwn = (kKeySize + kStateLanes - 1) / kStateLanes;

int entry(int i) { return i * kStateLanes + thread() % kStateLanes; }
bool exists(int i) { return kKeySize % kStateLanes == 0 || entry(i) < kKeySize; }

void main() {
  const RecurrentSequence sequence = own_sequence(a.states);
  const int head = int(gl_WorkGroupID.y), column = int(gl_GlobalInvocationID.x) / kStateLanes;
  if (column >= a.value_size) return;
  const int key_head = a.has_tiled_heads != 0 ? head % a.key_heads : head / (a.value_heads / a.key_heads);
  const int key_width = a.key_heads * kKeySize;
  Floats stored = Floats(advanced(sequence.state, head * kKeySize * a.value_size + column, 4));
  float state[kOwn];
  [[unroll]] for (int i = 0; i < kOwn; ++i)
    state[i] = exists(i) ? stored.at[entry(i) * a.value_size] : 0;

  for (int row = sequence.first_row; row < sequence.first_row + sequence.rows; ++row) {
    Floats qkv = row_of(a.qkv, row), gates = row_of(a.gates, row);
    const float time = softplus(gates.at[a.value_heads + head] + Floats(a.decay_bias).at[head]);
    const float decay = exp(Floats(a.decay_rate).at[head] * time);
    float key[kOwn], key_squares = 0, recalled = 0;
    [[unroll]] for (int i = 0; i < kOwn; ++i) {
      key[i] = exists(i) ? qkv.at[key_width + key_head * kKeySize + entry(i)] : 0;
      key_squares += key[i] * key[i];
      recalled += state[i] * key[i];
    }
    const float key_factor = inversesqrt(quad_sum(key_squares) + 1e-6);
    const float missing =
        qkv.at[2 * key_width + head * a.value_size + column] - quad_sum(recalled) * decay * key_factor;
    const float written = key_factor * sigmoid(gates.at[head]) * missing;
    float query_squares = 0, found = 0;
    [[unroll]] for (int i = 0; i < kOwn; ++i) {
      const float query = exists(i) ? qkv.at[key_head * kKeySize + entry(i)] : 0;
      state[i] = fma(key[i], written, decay * state[i]);
      query_squares += query * query;
      found += state[i] * query;
    }
    found = quad_sum(found) * inversesqrt((quad_sum(query_squares) + 1e-6) * float(kKeySize));
    if (thread() % kStateLanes == 0) row_of(a.result, row).at[head * a.value_size + column] = found;
  }
  [[unroll]] for (int i = 0; i < kOwn; ++i) {
    if (exists(i)) stored.at[entry(i) * a.value_size] = state[i];
  }
}
