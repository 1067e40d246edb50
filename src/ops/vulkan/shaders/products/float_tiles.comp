#version 460
// The product of many rows in floats, for float32 weights and for devices without cooperative matrices. A thread has
// eight outputs, as two quads that lie half a panel apart, of `kOwnRows` rows.
#include "common/base.glsl"
#include "products/tiles.glsl"

const int kColumnThreads = kTileOutputs / 8, kRowThreads = kThreads / kColumnThreads;
const int kOwnRows = kTileRows / kRowThreads;
const int kRunQuads = kRunInputs / 4;

shared vec4 row_tile[kTileRows][kRunQuads + 1];

// An output's place is chosen so that neighbouring threads read neighbouring places.
shared vec4 weight_tile[kRunQuads][8][kColumnThreads + 1];

void stage(int run) {
  for (int i = thread(); i < kTileRows * kRunQuads; i += kThreads) {
    const int row = min(first_row() + i / kRunQuads, a.rows - 1);
    row_tile[i / kRunQuads][i % kRunQuads] =
        Quads(advanced(a.narrowed, row, 4 * a.padded_inputs)).at[run * kRunQuads + i % kRunQuads];
  }
  for (int own = thread(); own < kTileOutputs; own += kThreads) {
    const Run weights = fetch_run(strip_of(own), a.padded_inputs / kRunInputs, run, own % kStripOutputs);
    const int reader = own / kPanel * 4 + own % 16 / 4, place = own % kPanel / 16 * 4 + own % 4;
    [[unroll]] for (int quad = 0; quad < kRunQuads; ++quad)
      weight_tile[quad][place][reader] = weight_quad(weights, quad);
  }
}

void main() {
  share_levels();
  share_biases();
  const int across = thread() % kColumnThreads, down = thread() / kColumnThreads;
  vec4 sums[kOwnRows][2];
  [[unroll]] for (int i = 0; i < 2 * kOwnRows; ++i)
    sums[i / 2][i % 2] = vec4(0);

  const ivec2 runs = own_steps(kRunInputs);
  for (int run = runs.x; run < runs.y; ++run) {
    barrier();
    stage(run);
    barrier();
    for (int quad = 0; quad < kRunQuads; ++quad) {
      vec4 weights[8];
      [[unroll]] for (int j = 0; j < 8; ++j)
        weights[j] = weight_tile[quad][j][across];
      [[unroll]] for (int i = 0; i < kOwnRows; ++i) {
        const vec4 x = row_tile[i * kRowThreads + down][quad];
        [[unroll]] for (int j = 0; j < 8; ++j)
          sums[i][j / 4][j % 4] = add_products(weights[j], x, sums[i][j / 4][j % 4]);
      }
    }
  }

  barrier();
  [[unroll]] for (int i = 0; i < kOwnRows; ++i) {
    [[unroll]] for (int side = 0; side < (kIsGated ? 1 : 2); ++side) {
      const int row = first_row() + i * kRowThreads + down, panel = across / 4, quad = 4 * side + across % 4;
      finish_quad(row, panel, quad, sums[i][side], sums[i][1], residual_at(row, panel, quad));
    }
  }
}
