#version 460
// One workgroup takes an LSTM through all its rows.
#include "common/base.glsl"
#include "common/functions.glsl"
#include "products/weights.glsl"

layout(push_constant) uniform Arguments { LstmArguments a; };

shared float hidden[kWidestLstm], cells[kWidestLstm], gates[4 * kWidestLstm];

float recurrent_sum(int gate, int runs) {
  const Address strip = advanced(a.weights, gate / kStripOutputs, a.strip_bytes);
  vec4 sums = vec4(0);
  for (int index = 0; index < runs; ++index) {
    const Run run = fetch_run(strip, runs, index, gate % kStripOutputs);
    [[unroll]] for (int quad = 0; quad < kRunInputs / 4; ++quad) {
      const int i = index * kRunInputs + 4 * quad;
      sums += weight_quad(run, quad) * vec4(hidden[i], hidden[i + 1], hidden[i + 2], hidden[i + 3]);
    }
  }
  return sums.x + sums.y + sums.z + sums.w;
}

void main() {
  share_levels();
  const int width = a.state.columns, runs = divide_up(width, kRunInputs);
  for (int i = thread(); i < runs * kRunInputs; i += kThreads) {
    hidden[i] = i < width ? row_of(a.state, 0).at[i] : 0;
    cells[i] = i < width ? row_of(a.state, 1).at[i] : 0;
  }
  for (int row = 0; row < a.rows; ++row) {
    barrier();
    for (int gate = thread(); gate < 4 * width; gate += kThreads)
      gates[gate] = row_of(a.gates, row).at[gate] + recurrent_sum(gate, runs);
    barrier();
    for (int i = thread(); i < width; i += kThreads) {
      hidden[i] = lstm_unit(vec4(gates[i], gates[width + i], gates[2 * width + i], gates[3 * width + i]), cells[i]);
      row_of(a.result, row).at[i] = hidden[i];
    }
  }
  for (int i = thread(); i < width; i += kThreads) {
    row_of(a.state, 0).at[i] = hidden[i];
    row_of(a.state, 1).at[i] = cells[i];
  }
}
