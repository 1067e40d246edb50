#version 460
// Rotates queries in place, and rotates and writes keys and values to the cache. A subgroup takes one head of one row.
#include "common/base.glsl"
#include "attention/cache.glsl"

layout(push_constant) uniform Arguments { HeadsArguments a; };

const int kHeadQuads = (kKeySize + 3) / 4;
shared vec4 staged[kSubgroups * kHeadQuads];
#include "attention/staging.glsl"

void main() {
  const int heads = a.query_heads + 2 * a.cache.heads, index = workgroup() * kSubgroups + subgroup();
  const int row = index / heads, own = index % heads, start = subgroup() * kHeadQuads;
  if (row >= a.rows) return;
  Floats angles = row_of(a.angles, row);
  if (own < a.query_heads) {
    Floats head = Floats(advanced(a.queries, row, 4 * a.query_stride) + uint(4 * own * kKeySize));
    stage_head(head, kKeySize, Extras(a.extras).of.query_norm, angles, a.angles.columns / 2, start);
    for (int i = lane(); i < kKeySize; i += kLanes) head.at[i] = staged[start + i / 4][i % 4];
    return;
  }

  int found = a.sequence_count;
  for (int i = lane(); i < a.sequence_count; i += kLanes) {
    const PagedSequence sequence = PagedSequences(a.sequences.records).at[i];
    if (row >= sequence.first_row && row < sequence.first_row + sequence.rows) found = i;
  }
  found = subgroupMin(found);
  if (found == a.sequence_count) return;
  const PagedSequence sequence = PagedSequences(a.sequences.records).at[found];
  const int position = sequence.tokens - sequence.rows + row - sequence.first_row;
  const int side = (own - a.query_heads) / a.cache.heads, head = (own - a.query_heads) % a.cache.heads;
  const Address page = head_page(a.cache, advanced(a.sequences.pages, sequence.first_page, 4), head, position);
  if (side == kKeySide) {
    Floats key = Floats(advanced(a.keys, row, 4 * a.key_stride) + uint(4 * head * kKeySize));
    stage_head(key, kKeySize, Extras(a.extras).of.key_norm, angles, a.angles.columns / 2, start);
  } else {
    Floats value = Floats(advanced(a.values, row, 4 * a.value_stride) + uint(4 * head * kValueSize));
    stage_head(value, kValueSize, kNoNorm, angles, 0, start);
  }
  write_head(start, page, side, position);
}
