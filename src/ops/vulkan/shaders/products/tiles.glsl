// What the two products of many rows share. A workgroup computes a tile of rows and outputs. The grid's third
// dimension may split the inputs, and each part's sums then go below the last part's.
#include "common/functions.glsl"
#include "products/weights.glsl"

layout(constant_id = 2) const int kTileRows = 64;
layout(constant_id = 3) const int kTileOutputs = 64;
layout(constant_id = 4) const int kActivation = 0;
layout(constant_id = 5) const bool kIsGated = false;  // Then each panel has outputs of the layer and the same of `up`.
layout(constant_id = 6) const
    bool kAligned = false;  // Whether the result, the residual and the biases are whole quads.
layout(push_constant) uniform Arguments { TilesArguments a; };

const int kPanel = 32;
const int kPanelResults = kIsGated ? kPanel / 2 : kPanel;

int first_row() { return int(gl_WorkGroupID.x) * kTileRows; }

// The first column of the result that one of the tile's panels gives.
int first_column(int panel) { return (int(gl_WorkGroupID.y) * (kTileOutputs / kPanel) + panel) * kPanelResults; }

// The strip of one of the tile's outputs. Outputs past the matrix's end repeat its last strip.
Address strip_of(int own) {
  const int column = min(first_column(own / kPanel) + own % kPanelResults, a.result.columns - 1);
  return advanced(own % kPanel < kPanelResults ? a.layer.weights : a.layer.up, column / kStripOutputs, a.strip_bytes);
}

// The first of this workgroup's steps through the inputs, and the end of them.
ivec2 own_steps(int depth) {
  const int steps = a.padded_inputs / depth, each = divide_up(steps, int(gl_NumWorkGroups.z));
  return min(each * (int(gl_WorkGroupID.z) + ivec2(0, 1)), steps);
}

vec4 quad_or_zeros(Address optional, int column) {
  if (optional == 0) return vec4(0);
  if (kAligned) return Quads(optional).at[column >> 2];
  vec4 values;
  [[unroll]] for (int i = 0; i < 4; ++i)
    values[i] = Floats(optional).at[min(column + i, a.result.columns - 1)];
  return values;
}

shared vec4 biases[kTileOutputs / 4];

// The whole workgroup calls this before its first barrier.
void share_biases() {
  for (int quad = thread(); quad < kTileOutputs / 4; quad += kThreads) {
    const int own = 4 * quad % kPanel, column = first_column(4 * quad / kPanel) + own % kPanelResults;
    biases[quad] = column < a.result.columns
                       ? quad_or_zeros(own < kPanelResults ? a.layer.bias : a.layer.up_bias, column)
                       : vec4(0);
  }
}

// The residual of one quad of a panel's results.
vec4 residual_at(int row, int panel, int quad) {
  const int column = min(first_column(panel) + 4 * quad, a.result.columns - 1);
  return a.residual.data == 0 ? vec4(0) : quad_or_zeros(row_address(a.residual, min(row, a.rows - 1)), column);
}

void finish_quad(int row, int panel, int quad, vec4 sums, vec4 up_sums, vec4 residual) {
  const int column = first_column(panel) + 4 * quad;
  sums += biases[panel * (kPanel / 4) + quad];
  if (kIsGated) up_sums += biases[panel * (kPanel / 4) + kPanelResults / 4 + quad];
  [[unroll]] for (int i = 0; i < 4; ++i)
    sums[i] = activated(kActivation, sums[i]) * (kIsGated ? as_gate(kActivation, up_sums[i]) : 1);
  sums += residual;

  if (row >= a.rows || column >= a.result.columns) return;
  const Address result = row_address(a.result, int(gl_WorkGroupID.z) * a.rows + row);
  if (kAligned) {
    Quads(result).at[column >> 2] = sums;
    return;
  }
  [[unroll]] for (int i = 0; i < 4; ++i) {
    if (column + i < a.result.columns) Floats(result).at[column + i] = sums[i];
  }
}
