#version 460
// Prepares rows for few_rows.comp, with a workgroup for each.
#include "common/base.glsl"

layout(constant_id = 2) const bool kAligned = false;
layout(constant_id = 3) const bool kAsDigits = false;
layout(constant_id = 4) const int kNorming = kNoNorming;
const int kBatch = 2;
layout(push_constant) uniform Arguments { PrepareArguments a; };

void store_prepared(int index, uvec4 piece) {
  Pieces(advanced(a.prepared, workgroup(), 16 * (a.pieces + 1))).at[index] = piece;
}

#include "products/preparing.glsl"

void main() {
  if (workgroup() >= a.rows) return;
  const float factor = prepare_row(row_address(a.x, workgroup()), a.x.columns, a.norm, kAsDigits);
  if (thread() == 0) store_prepared(a.pieces, uvec4(floatBitsToUint(factor)));
}
