// Reading packed weights. products/matrix.h describes their layout, and lists these constants in the same order.

layout(constant_id = 16) const int kStorage = kFloats;
layout(constant_id = 17) const int kBits = 4;
layout(constant_id = 18) const int kZero = 0;
layout(constant_id = 19) const int kBlockRuns = 1;
layout(constant_id = 20) const int kRunGroups = 0;  // Groups of a run that have a scale of their own.
layout(constant_id = 21) const bool kHasMin = false;
layout(constant_id = 22) const bool kHasLevels = false;
layout(constant_id = 23) const bool kHasBf16Scale = false;
layout(constant_id = 24) const bool kHasE4m3Groups = false;
layout(constant_id = 25) const float kUnit = 1;
layout(constant_id = 26) const uint kLevels0 = 0;
layout(constant_id = 27) const uint kLevels1 = 0;
layout(constant_id = 28) const uint kLevels2 = 0;
layout(constant_id = 29) const uint kLevels3 = 0;

// How many pieces of 16 bytes a run has, beside its planes of one and two bits.
const int kRunPieces = kStorage == kFloats ? 8 : kStorage == kHalves ? 4 : kBits / 4;
const int kGroupBytes = kHasMin ? 2 * kRunGroups : kRunGroups;

// Whether `code_word` gives signed levels, and not codes from which `kZero` is yet to be taken.
const bool kIsSigned = kHasLevels || kBits == 8;

layout(buffer_reference, buffer_reference_align = 1) restrict readonly buffer WeightBytes { uint8_t at[]; };
layout(buffer_reference, buffer_reference_align = 2) restrict readonly buffer WeightShorts { uint16_t at[]; };
layout(buffer_reference, buffer_reference_align = 4) restrict readonly buffer WeightWords { uint at[]; };
layout(buffer_reference, buffer_reference_align = 8) restrict readonly buffer WeightPairs { uvec2 at[]; };
layout(buffer_reference, buffer_reference_align = 16) restrict readonly buffer WeightPieces { uvec4 at[]; };

// 32 consecutive weights of one output, as they are stored. The driver drops the fields that a format lacks.
struct Run {
  uvec4 pieces[8];
  uvec2 two_bits;
  uint one_bit, groups, block;
};

uvec4 fetch_piece(Address strip, int piece, int place) { return WeightPieces(strip).at[piece * kStripOutputs + place]; }

uint fetch_field(Address start, int bytes, int index) {
  if (bytes == 1) return uint(WeightBytes(start).at[index]);
  return bytes == 2 ? uint(WeightShorts(start).at[index]) : WeightWords(start).at[index];
}

// `place` is that of the output in its strip.
Run fetch_run(Address strip, int runs, int index, int place) {
  Run run;
  [[unroll]] for (int i = 0; i < kRunPieces; ++i)
    run.pieces[i] = fetch_piece(strip, index * kRunPieces + i, place);
  if (kStorage != kCodes) return run;
  const uint all = uint(runs * kStripOutputs);
  const int own = index * kStripOutputs + place;
  if ((kBits & 2) != 0) run.two_bits = WeightPairs(strip + all * uint(4 * (kBits & 12))).at[own];
  if ((kBits & 1) != 0) run.one_bit = WeightWords(strip + all * uint(4 * (kBits & 14))).at[own];
  if (kGroupBytes > 0) run.groups = fetch_field(strip + all * uint(4 * kBits), kGroupBytes, own);
  run.block = fetch_field(strip + all * uint(4 * kBits + kGroupBytes), kHasMin ? 4 : 2,
                          int(uint(index) / uint(kBlockRuns)) * kStripOutputs + place);
  return run;
}

shared uint level_bytes[16];

// The whole workgroup calls this before it decodes anything.
void share_levels() {
  if (!kHasLevels) return;
  const uvec4 words = uvec4(kLevels0, kLevels1, kLevels2, kLevels3);
  for (int code = thread(); code < 16; code += kThreads) level_bytes[code] = words[code / 4] >> 8 * (code % 4) & 255u;
  barrier();
}

// A byte for each of the inputs 4 i, 4 i + 2, 4 i + 1 and 4 i + 3. In that order, a mask picks two neighbours.
uint code_word(Run run, int i) {
  if (kBits == 8) return run.pieces[i / 4][i % 4];
  uint word = 0;
  if ((kBits & 4) != 0) word = run.pieces[0][i / 2] >> 4 * (i % 2) & 0x0F0F0F0Fu;
  if ((kBits & 2) != 0) word |= (run.two_bits[i / 4] >> 2 * (i % 4) & 0x03030303u) << (kBits & 4);
  if ((kBits & 1) != 0) word |= (run.one_bit >> i & 0x01010101u) << (kBits & 6);
  if (!kHasLevels) return word;
  return level_bytes[word & 15u] | level_bytes[word >> 8 & 15u] << 8 | level_bytes[word >> 16 & 15u] << 16 |
         level_bytes[word >> 24] << 24;
}

ivec4 signed_bytes(uint word) { return ivec4(int(word)) << ivec4(24, 16, 8, 0) >> 24; }

// The scale and the minimum of the run's first 16 weights, or with `side` 1 of the others.
vec2 scale_and_min(Run run, int side) {
  precise vec2 found = unpackHalf2x16(run.block);
  if (kHasBf16Scale) found.x = uintBitsToFloat(run.block << 16);
  found.x *= kUnit;
  if (kRunGroups > 0) {
    const uint own = run.groups >> (kRunGroups == 2 ? 8 * side : 0);
    found.x *= kHasE4m3Groups ? unpackHalf2x16((own & 127u) << 7).x * 256 : float(signed_bytes(own).x);
    if (kHasMin) found.y *= float(signed_bytes(own >> 8 * kRunGroups).x);
  }
  return vec2(found.x, kHasMin ? found.y : 0);
}

// The weights from 4 i on.
vec4 weight_quad(Run run, int i) {
  if (kStorage == kFloats) return uintBitsToFloat(run.pieces[i]);
  if (kStorage == kHalves) return from_halves(i % 2 == 0 ? run.pieces[i / 2].xy : run.pieces[i / 2].zw);
  const vec2 scaling = scale_and_min(run, i / 4);
  return vec4(signed_bytes(code_word(run, i)).xzyw - (kIsSigned ? 0 : kZero)) * scaling.x + scaling.y;
}
