#version 460
// The product of many rows on cooperative matrices. Weights are decoded to F16 on their way to shared memory. While one
// step's operands are multiplied there, the next step's are fetched into registers.
#include "common/base.glsl"
#include "common/fragments.glsl"
#include "products/tiles.glsl"

layout(constant_id = 7) const int kDepth = 32;   // Inputs of a step.
layout(constant_id = 8) const int kAcross = 2;   // Subgroups side by side.
layout(constant_id = 9) const int kBuffers = 1;  // With two, a step needs only one barrier.

const int kOwnRows = kTileRows / (kSubgroups / kAcross), kOwnOutputs = kTileOutputs / kAcross;  // Of a subgroup.
const int kHigh = kOwnRows / kM, kWide = kOwnOutputs / kN;
const int kStepPieces = kDepth / 8, kStepRuns = kDepth / kRunInputs;
const int kStride = kStepPieces + 1;  // The odd length spreads rows over the banks.
const int kBufferPieces = (kTileRows + kTileOutputs) * kStride;
const int kRowFetches = kTileRows * kStepPieces / kThreads;
const int kRunFetches = (kTileOutputs * kStepRuns + kThreads - 1) / kThreads;
const int kPanelStride = kPanel / 4 + 1, kPanelQuads = kPanelResults / 4;
const int kFinishes = kM * kPanelQuads / kLanes;  // Quads of a panel of one row of fragments, for each thread.

// Each buffer has the rows and then the weights. At the end, each subgroup passes its sums through a part of it.
shared uvec4 tiles[kBuffers * kBufferPieces];
shared float factors[kTileRows];

Address row_sources[kRowFetches], strips[kRunFetches];
uvec4 fetched_rows[kRowFetches];
Run fetched_runs[kRunFetches];
SumFragment sums[kHigh][kWide];

// Which row and piece, or which output and run, a thread's fetch is.
uvec2 row_fetch(int i) { return uvec2((thread() + i * kThreads) / uint(kStepPieces), thread() % uint(kStepPieces)); }
uvec2 run_fetch(int i) {
  const uint index = thread() + i * kThreads;
  return uvec2(index % kTileOutputs, index / kTileOutputs);
}
bool has_run(int i) { return (i + 1) * kThreads <= kTileOutputs * kStepRuns || run_fetch(i).y < kStepRuns; }

void fetch(int step) {
  const int runs = divide_up(a.inputs, kRunInputs);
  [[unroll]] for (int i = 0; i < kRowFetches; ++i)
    fetched_rows[i] = WeightPieces(row_sources[i]).at[step * kStepPieces];
  [[unroll]] for (int i = 0; i < kRunFetches; ++i) {
    // A run past the end meets the rows' padding.
    const int run = min(step * kStepRuns + int(run_fetch(i).y), runs - 1);
    if (has_run(i)) fetched_runs[i] = fetch_run(strips[i], runs, run, thread() & 7);
  }
}

// A byte below the exponent of 1024 is the half 1024 + byte.
uvec4 half_piece(Run run, int piece) {
  if (kStorage == kHalves) return run.pieces[piece];
  const f16vec2 scaling = f16vec2(rounded_to_half(scale_and_min(run, piece / 2)));
  const float16_t zero = float16_t(1024 + (kIsSigned ? 128 : kZero));
  uvec4 halves;
  [[unroll]] for (int i = 0; i < 4; ++i) {
    const uint bytes = code_word(run, 2 * piece + i / 2) >> 8 * (i % 2) & 0x00FF00FFu;
    precise f16vec2 levels = unpackFloat2x16(bytes ^ (kIsSigned ? 0x64806480u : 0x64006400u)) - zero;
    halves[i] = packFloat2x16(kHasMin ? fma(levels, scaling.xx, scaling.yy) : levels * scaling.xx);
  }
  return halves;
}

void stage(int start) {
  [[unroll]] for (int i = 0; i < kRowFetches; ++i)
    tiles[start + row_fetch(i).x * kStride + row_fetch(i).y] = fetched_rows[i];
  [[unroll]] for (int i = 0; i < kRunFetches; ++i) {
    if (!has_run(i)) continue;
    const uint place = start + (kTileRows + run_fetch(i).x) * kStride + 4 * run_fetch(i).y;
    [[unroll]] for (int piece = 0; piece < 4; ++piece)
      tiles[place + piece] = half_piece(fetched_runs[i], piece);
  }
}

void multiply(int start) {
  const int rows = start + subgroup() / kAcross * kOwnRows * kStride;
  const int weights = start + (kTileRows + subgroup() % kAcross * kOwnOutputs) * kStride;
  [[unroll]] for (int piece = 0; piece < kStepPieces; piece += kK / 8) {
    RightFragment right[kWide];
    [[unroll]] for (int j = 0; j < kWide; ++j)
      coopMatLoad(right[j], tiles, weights + j * kN * kStride + piece, kStride, kByColumns);
    [[unroll]] for (int i = 0; i < kHigh; ++i) {
      LeftFragment left;
      coopMatLoad(left, tiles, rows + i * kM * kStride + piece, kStride, kByRows);
      [[unroll]] for (int j = 0; j < kWide; ++j)
        sums[i][j] = coopMatMulAdd(left, right[j], sums[i][j]);
    }
  }
}

void finish_panel(int start, int top, int panel) {
  vec4 residuals[kFinishes];
  [[unroll]] for (int i = 0; i < kFinishes; ++i) {
    const int index = i * kLanes + lane();
    residuals[i] = residual_at(first_row() + top + index / kPanelQuads, panel, index % kPanelQuads);
  }
  [[unroll]] for (int i = 0; i < kFinishes; ++i) {
    const int row = (i * kLanes + lane()) / kPanelQuads, quad = (i * kLanes + lane()) % kPanelQuads;
    const int place = start + row * kPanelStride + quad;
    const vec4 up_sums = kIsGated ? uintBitsToFloat(tiles[place + kPanelQuads]) * factors[top + row] : vec4(0);
    finish_quad(first_row() + top + row, panel, quad, uintBitsToFloat(tiles[place]) * factors[top + row], up_sums,
                residuals[i]);
  }
}

// No thread knows which of a fragment's elements it holds, so they go through shared memory, a panel at a time.
void finish() {
  const int start = subgroup() * kM * kPanelStride;
  [[unroll]] for (int i = 0; i < kHigh; ++i) {
    [[unroll]] for (int own = 0; own < kOwnOutputs / kPanel; ++own) {
      sync_subgroup();
      [[unroll]] for (int j = 0; j < kPanel / kN; ++j)
        coopMatStore(sums[i][own * (kPanel / kN) + j], tiles, start + j * kN / 4, kPanelStride, kByRows);
      sync_subgroup();
      finish_panel(start, subgroup() / kAcross * kOwnRows + i * kM,
                   subgroup() % kAcross * (kOwnOutputs / kPanel) + own);
    }
  }
}

void main() {
  share_levels();
  share_biases();
  for (int row = thread(); row < kTileRows; row += kThreads)
    factors[row] = Floats(a.factors).at[min(first_row() + row, a.rows - 1)];
  [[unroll]] for (int i = 0; i < kRowFetches; ++i) {
    const int row = min(first_row() + int(row_fetch(i).x), a.rows - 1);
    row_sources[i] = advanced(a.narrowed, row, 2 * a.padded_inputs) + 16 * row_fetch(i).y;
  }
  [[unroll]] for (int i = 0; i < kRunFetches; ++i)
    strips[i] = strip_of(int(run_fetch(i).x));
  [[unroll]] for (int i = 0; i < kHigh * kWide; ++i)
    sums[i / kWide][i % kWide] = SumFragment(0);

  const ivec2 steps = own_steps(kDepth);
  if (steps.x < steps.y) fetch(steps.x);
  for (int step = steps.x; step < steps.y; ++step) {
    const int start = (step & (kBuffers - 1)) * kBufferPieces;
    stage(start);
    barrier();
    fetch(min(step + 1, steps.y - 1));
    multiply(start);
    if (kBuffers == 1) barrier();
  }
  barrier();
  finish();
}
