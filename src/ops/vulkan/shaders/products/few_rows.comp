#version 460
// The product of a few rows, as in decoding. It is bound by the speed of memory.
//
// A workgroup takes `kStrips` strips of weights at a time. A thread has one output of each, and one slice of the
// inputs: every `kSlices`th run of codes, or piece of floats. Only the matrix decides the order of a row's sums, so a
// row has the same bits in any batch.
#include "common/base.glsl"
#include "common/functions.glsl"
#include "products/weights.glsl"

layout(constant_id = 2) const int kRows = 1;
layout(constant_id = 3) const int kStrips = 2;
layout(constant_id = 4) const int kAhead = 2;      // So many of a thread's fetches from each strip are in flight.
layout(constant_id = 5) const int kOwnPieces = 0;  // If there is such room, the workgroup prepares its one row itself.
layout(constant_id = 6) const bool kAligned = false;
layout(constant_id = 7) const bool kIsGated = false;  // Then the strips alternate between the layer and `up`.
layout(constant_id = 8) const int kActivation = 0;
layout(constant_id = 9) const int kNorming = kNoNorming;
layout(constant_id = 10) const int kBatch = 1;
layout(constant_id = 11) const bool kChooses = false;  // Whether rows meet the weights of experts or of heads.
layout(push_constant) uniform Arguments { FewRowsArguments a; };

layout(buffer_reference, buffer_reference_align = 8) readonly buffer Layers { LayerAddresses at[]; };
layout(buffer_reference, buffer_reference_align = 16) readonly buffer Tasks { ExpertTask at[]; };

const int kSlices = kThreads / kStripOutputs;
const int kOwnStrips = kIsGated ? kStrips / 2 : kStrips;  // Of the result.
const int kOutputs = kOwnStrips * kStripOutputs;
const int kSharers = kLanes > kStripOutputs ? kLanes : kStripOutputs;  // Threads that add up their sums by shuffles.
const int kParts = kThreads / kSharers;

shared uvec4 own_row[kOwnPieces + 1];
shared float parts[kParts][kRows * kStrips * kStripOutputs];

void store_prepared(int index, uvec4 piece) { own_row[index] = piece; }
#include "products/preparing.glsl"

#ifdef HAS_INTEGER_DOT
#extension GL_EXT_integer_dot_product : require
int add_dot(uint x, uint y, int sum) { return sum + dotPacked4x8EXT(int(x), int(y)); }
#else
int add_dot(uint x, uint y, int sum) {
  const ivec4 products = signed_bytes(x) * signed_bytes(y);
  return sum + products.x + products.y + products.z + products.w;
}
#endif

LayerAddresses layer;
ExpertTask task;  // Without experts, `first` is the first slot, and the others follow it evenly.
Address inputs[kRows];
int runs, units, strips;  // A unit is what a thread fetches at once.
Run fetched[kAhead][kStrips];
float sums[kRows][kStrips];

// The row of the result. Rows past the task's end repeat its last.
int slot_of(int row) {
  row = min(row, task.count - 1);
  if (!kChooses) return task.first + row;
  if (a.tasks == 0) return task.first + row * a.slots_per_row;
  return kRows == 1 ? task.first : Ints(a.tasks + uint(16 * a.rows)).at[task.first + row];
}

Address input_of(int row) {
  return advanced(a.x, kChooses && a.tasks != 0 ? slot_of(row) / a.slots_per_row : slot_of(row), 4 * a.x_stride);
}

void find_task() {
  const int index = int(gl_WorkGroupID.z * gl_NumWorkGroups.y + gl_WorkGroupID.y);
  if (!kChooses) {
    task = ExpertTask(0, index * kRows, min(kRows, a.rows - index * kRows), 0);
  } else if (a.tasks != 0) {
    task = Tasks(a.tasks).at[min(index, a.rows - 1)];
    if (index >= a.rows) task.count = 0;
  } else {
    const int heads = a.slots_per_row, head = index % heads, first = index / heads * kRows;
    task = ExpertTask(head, first * heads + head, min(kRows, a.rows - first), 0);
  }
  layer = a.layer;
  if (kChooses) layer = Layers(a.layer.weights).at[task.expert];
}

uvec4 prepared(int row, int index) { return kOwnPieces > 0 ? own_row[index] : WeightPieces(inputs[row]).at[index]; }

void fetch(int i, int first_strip, int unit) {
  if (unit >= units || first_strip >= strips) return;
  [[unroll]] for (int s = 0; s < kStrips; ++s) {
    const int index = min(first_strip + (kIsGated ? s / 2 : s), strips - 1);
    const Address strip = advanced(kIsGated && s % 2 == 1 ? layer.up : layer.weights, index, a.strip_bytes);
    if (kStorage == kCodes) {
      fetched[i][s] = fetch_run(strip, runs, unit, thread() & 7);
    } else {
      fetched[i][s].pieces[0] = fetch_piece(strip, unit, thread() & 7);
    }
  }
}

void start_fetching(int first_strip) {
  [[unroll]] for (int i = 0; i < kAhead; ++i)
    fetch(i, first_strip, (thread() >> 3) + i * kSlices);
}

void add_floats(int i, int unit) {
  const int quads = kStorage == kHalves ? 2 : 1;
  [[unroll]] for (int quad = 0; quad < quads; ++quad) {
    [[unroll]] for (int row = 0; row < kRows; ++row) {
      const vec4 x = uintBitsToFloat(prepared(row, quads * unit + quad));
      [[unroll]] for (int s = 0; s < kStrips; ++s)
        sums[row][s] = add_products(weight_quad(fetched[i][s], quad), x, sums[row][s]);
    }
  }
}

void add_codes(int i, int unit) {
  const int groups = kRunGroups == 2 ? 2 : 1;
  uint words[kStrips][8];
  precise vec2 scaling[kStrips][2];  // The scale, and what a code of 0 stands for.
  [[unroll]] for (int s = 0; s < kStrips; ++s) {
    [[unroll]] for (int word = 0; word < 8; ++word)
      words[s][word] = code_word(fetched[i][s], word);
    [[unroll]] for (int group = 0; group < groups; ++group) {
      scaling[s][group] = scale_and_min(fetched[i][s], group);
      if (!kIsSigned && kZero != 0) scaling[s][group].y -= float(kZero) * scaling[s][group].x;
    }
  }
  [[unroll]] for (int row = 0; row < kRows; ++row) {
    uvec4 digits[4];
    [[unroll]] for (int piece = 0; piece < 4; ++piece)
      digits[piece] = prepared(row, unit * kDigitPieces + piece);
    const vec4 summary = uintBitsToFloat(prepared(row, unit * kDigitPieces + 4));
    [[unroll]] for (int s = 0; s < kStrips; ++s) {
      [[unroll]] for (int group = 0; group < groups; ++group) {
        int high = 0, low = 0;
        [[unroll]] for (int j = 0; j < 8 / groups; ++j) {
          const int word = 4 * group + j;
          high = add_dot(words[s][word], digits[word / 2][word % 2], high);
          low = add_dot(words[s][word], digits[word / 2][2 + word % 2], low);
        }
        sums[row][s] = add_product(float(high * 256 + low), scaling[s][group].x * summary.x, sums[row][s]);
        if (kHasMin || (!kIsSigned && kZero != 0))
          sums[row][s] = add_product(scaling[s][group].y, summary[groups == 2 ? 1 + group : 3], sums[row][s]);
      }
    }
  }
}

void share_sums() {
  barrier();
  [[unroll]] for (int row = 0; row < kRows; ++row) {
    [[unroll]] for (int s = 0; s < kStrips; ++s) {
      precise float sum = sums[row][s];
      [[unroll]] for (int apart = kStripOutputs; apart < kSharers; apart *= 2)
        sum += subgroupShuffleXor(sum, apart);
      const int own = thread() & (kSharers - 1);
      if (own < kStripOutputs) parts[thread() / kSharers][(row * kStrips + s) * kStripOutputs + own] = sum;
    }
  }
  barrier();
}

float total_of(int row, int strip) {
  precise float total = 0;
  [[unroll]] for (int part = 0; part < kParts; ++part)
    total += parts[part][(row * kStrips + strip) * kStripOutputs + (thread() & 7)];
  return total;
}

// The first threads each finish one value. They ask for its operands early, so that those arrive beside the weights.
void multiply_strips(int first_strip, int next_strip, float factor) {
  const int row = thread() / kOutputs, strip = thread() % kOutputs / kStripOutputs;
  const int column = first_strip * kStripOutputs + thread() % kOutputs;
  const bool finishes = row < task.count && column < a.outputs;
  float bias, up_bias, residual;
  if (finishes) {
    bias = value_or(layer.bias, column, 0);
    if (kIsGated) up_bias = value_or(layer.up_bias, column, 0);
    residual = value_or(Rows(a.residual, a.residual_stride, 0), slot_of(row), column, 0);
    if (kOwnPieces == 0) factor = Floats(input_of(row)).at[a.x_stride - 1];
  }

  [[unroll]] for (int i = 0; i < kRows * kStrips; ++i)
    sums[i / kStrips][i % kStrips] = 0;
  const int slice = thread() >> 3;
  for (int first = slice; first < units; first += kAhead * kSlices) {
    const bool is_last = first + kAhead * kSlices >= units;
    [[unroll]] for (int i = 0; i < kAhead; ++i) {
      const int unit = first + i * kSlices;
      if (unit < units && kStorage == kCodes) add_codes(i, unit);
      if (unit < units && kStorage != kCodes) add_floats(i, unit);
      fetch(i, is_last ? next_strip : first_strip, is_last ? slice + i * kSlices : unit + kAhead * kSlices);
    }
  }

  share_sums();
  if (!finishes) return;
  precise float value = activated(kActivation, fma(total_of(row, kIsGated ? 2 * strip : strip), factor, bias));
  if (kIsGated) value *= as_gate(kActivation, fma(total_of(row, 2 * strip + 1), factor, up_bias));
  value += residual;
  row_of(Rows(a.result, a.result_stride, 0), slot_of(row)).at[column] = value;
}

void main() {
  find_task();
  if (task.count <= 0) return;
  runs = divide_up(a.inputs, kRunInputs);
  units = kStorage == kCodes ? runs : runs * kRunPieces;
  strips = divide_up(a.outputs, kStripOutputs);
  [[unroll]] for (int row = 0; row < kRows; ++row)
    inputs[row] = input_of(row);

  const int first_strip = int(gl_WorkGroupID.x) * kOwnStrips, stride = int(gl_NumWorkGroups.x) * kOwnStrips;
  start_fetching(first_strip);
  share_levels();
  float factor = 1;
  if (kOwnPieces > 0) {
    factor = prepare_row(inputs[0], a.inputs, a.norm, kStorage == kCodes);
    barrier();
  }
  for (int strip = first_strip; strip < strips; strip += stride) multiply_strips(strip, strip + stride, factor);
}
