#version 460
// Reads one sequence's keys or values, or scores one head of its keys, with a thread for each value of the result.
#include "common/base.glsl"
#include "attention/cache.glsl"

layout(constant_id = 5) const int kOperation = kReadKeys;
layout(push_constant) uniform Arguments { CacheReadArguments a; };

float channel_at(int side, int head, int position, int channel) {
  const CachePiece piece = fetch_cached(head_page(a.cache, a.pages, head, position), side, channel / 8, position);
  return (channel % 8 < 4 ? cached_quad(piece, 0) : cached_quad(piece, 1))[channel % 4];
}

float score_at(int row, int key) {
  const Address page = head_page(a.cache, a.pages, a.head, key);
  float sum = 0;
  for (int piece = 0; piece < kKeyPieces; ++piece) {
    const CachePiece stored = fetch_cached(page, kKeySide, piece, key);
    [[unroll]] for (int i = 0; i < 8; ++i)
      sum += row_of(a.queries, row).at[8 * piece + i] * cached_quad(stored, i / 4)[i % 4];
  }
  return sum / sqrt(float(kKeySize));
}

void main() {
  int row, column;
  if (!find_value(a.rows, a.result.columns, row, column)) return;
  const int side = kOperation == kReadKeys ? kKeySide : kValueSide, size = side == kKeySide ? kKeySize : kValueSize;
  row_of(a.result, row).at[column] =
      kOperation == kScoreKeys ? score_at(row, column) : channel_at(side, column / size, row, column % size);
}
