#version 460
// Attention of many rows over an F16 cache, on cooperative matrices, with an online softmax. A subgroup has `kOwnRows`
// queries, and `kSharers` of its threads share each one's scores.
#include "common/base.glsl"
#include "common/fragments.glsl"
#include "attention/queries.glsl"

layout(constant_id = 7) const int kKeys = 32;  // Of a tile.
layout(constant_id = 8) const int kHigh = 1;   // Fragments of queries in a subgroup.

const int kOwnRows = kHigh * kM;
const int kSharers = kLanes / kOwnRows, kOwnQuads = kKeys / 4 / kSharers;
const int kKeyStride = kKeyPieces + 1, kValueStride = kValuePieces + 1, kValueTile = kKeys * kKeyStride;
const int kScoreStride = kKeys / 4 + 1, kWeightStride = kKeys / 8 + 1;
const int kTilePieces = kKeys * (kKeyPieces + kValuePieces), kFetches = (kTilePieces + kThreads - 1) / kThreads;

// Sums are rescaled only once a weight would pass 2 to this power.
const float kSlack = 8;

// The keys, the values, and then each subgroup's room for passing fragments to and from its threads.
shared uvec4 tiles[kValueTile + kKeys * kValueStride + kSubgroups * kOwnRows * kScoreStride];

Query query;
int room, own_row, sharer;
float factor;          // From a product of halves to a score.
float largest, total;  // In powers of two. The total is this thread's part.
int begin, end;        // The keys that any of the workgroup's queries sees.
int page_numbers[kFetches];
uvec4 fetched[kFetches];
LeftFragment queries[kHigh][kKeySize / kK];
SumFragment sums[kHigh][kValueSize / kN];

float largest_of_sharers(float value) {
  [[unroll]] for (int apart = kOwnRows; apart < kLanes; apart *= 2)
    value = max(value, subgroupShuffleXor(value, apart));
  return value;
}

void load_queries() {
  Floats head = Floats(query_address(query));
  float magnitude = 0;
  [[unroll]] for (int i = 0; i < kKeySize; i += kSharers)
    magnitude = max(magnitude, abs(head.at[i + sharer]));
  const vec2 scaling = half_scaling(floatBitsToUint(largest_of_sharers(magnitude)));
  factor = scaling.y * a.scale;
  [[unroll]] for (int k = 0; k < kKeySize / kK; ++k) {
    sync_subgroup();
    for (int piece = sharer; piece < kK / 8; piece += kSharers) {
      vec4 quads[2];
      [[unroll]] for (int i = 0; i < 8; ++i)
        quads[i / 4][i % 4] = head.at[k * kK + 8 * piece + i] * scaling.x;
      tiles[room + own_row * kWeightStride + piece] = to_halves(quads[0], quads[1]);
    }
    sync_subgroup();
    [[unroll]] for (int h = 0; h < kHigh; ++h)
      coopMatLoad(queries[h][k], tiles, room + h * kM * kWeightStride, kWeightStride, kByRows);
  }
}

// The key within the tile and the piece that a fetch is. The values' pieces follow the keys', as in a page.
ivec2 fetch_at(int i) {
  const uint index = thread() + i * kThreads, page_pieces = kPageTokens * (kKeyPieces + kValuePieces);
  return ivec2(index / page_pieces * kPageTokens + index % kPageTokens, index % page_pieces / kPageTokens);
}

// The pages are looked up a tile before they are read. Keys that no query sees repeat ones that some query does.
void find_pages(int first_key) {
  [[unroll]] for (int i = 0; i < kFetches; ++i)
    page_numbers[i] = Ints(pages).at[clamp(first_key + fetch_at(i).x, begin, end - 1) >> 4];
}

void fetch(int first_key) {
  [[unroll]] for (int i = 0; i < kFetches; ++i) {
    const int key = clamp(first_key + fetch_at(i).x, begin, end - 1);
    fetched[i] = fetch_cached(head_of_page(a.cache, page_numbers[i], key_head), kKeySide, fetch_at(i).y, key).first;
  }
}

void stage() {
  [[unroll]] for (int i = 0; i < kFetches; ++i) {
    const int key = fetch_at(i).x, piece = fetch_at(i).y;
    const int place =
        piece < kKeyPieces ? key * kKeyStride + piece : kValueTile + key * kValueStride + piece - kKeyPieces;
    if (key < kKeys) tiles[place] = fetched[i];
  }
}

void score_tile() {
  [[unroll]] for (int j = 0; j < kKeys / kN; ++j) {
    SumFragment scores[kHigh];
    [[unroll]] for (int h = 0; h < kHigh; ++h)
      scores[h] = SumFragment(0);
    [[unroll]] for (int k = 0; k < kKeySize / kK; ++k) {
      RightFragment keys;
      coopMatLoad(keys, tiles, j * kN * kKeyStride + k * kK / 8, kKeyStride, kByColumns);
      [[unroll]] for (int h = 0; h < kHigh; ++h)
        scores[h] = coopMatMulAdd(queries[h][k], keys, scores[h]);
    }
    [[unroll]] for (int h = 0; h < kHigh; ++h)
      coopMatStore(scores[h], tiles, room + h * kM * kScoreStride + j * kN / 4, kScoreStride, kByRows);
  }
  sync_subgroup();
}

void fade_sums(float fading) {
  for (int quad = sharer; quad < kN / 4; quad += kSharers)
    tiles[room + own_row * kScoreStride + quad] = uvec4(floatBitsToUint(fading));
  sync_subgroup();
  [[unroll]] for (int h = 0; h < kHigh; ++h) {
    SumFragment fadings;
    coopMatLoad(fadings, tiles, room + h * kM * kScoreStride, kScoreStride, kByRows);
    [[unroll]] for (int j = 0; j < kValueSize / kN; ++j)
      sums[h][j] = sums[h][j] * fadings;
  }
  total *= fading;
  sync_subgroup();
}

void weigh_tile(int first_key) {
  const int first = first_key + 4 * kOwnQuads * sharer;
  vec4 scores[kOwnQuads];
  [[unroll]] for (int i = 0; i < kOwnQuads; ++i) {
    scores[i] = uintBitsToFloat(tiles[room + own_row * kScoreStride + sharer * kOwnQuads + i]);
    if (kAdjusts) {
      [[unroll]] for (int j = 0; j < 4; ++j)
        scores[i][j] = adjusted(scores[i][j] * factor, query, first + 4 * i + j);
    }
    precise vec4 scaled = scores[i] * ((kAdjusts ? 1 : factor) * kLog2E);
    scores[i] = scaled;
  }
  if (first < query.begin || first + 4 * kOwnQuads > query.end) {
    [[unroll]] for (int i = 0; i < 4 * kOwnQuads; ++i) {
      if (first + i < query.begin || first + i >= query.end) scores[i / 4][i % 4] = kMinusInfinity;
    }
  }
  vec4 best = scores[0];
  [[unroll]] for (int i = 1; i < kOwnQuads; ++i)
    best = max(best, scores[i]);
  const float found = max(largest, largest_of_sharers(max(max(best.x, best.y), max(best.z, best.w))));
  sync_subgroup();
  if (subgroupAny(found > largest + kSlack)) {
    fade_sums(exp2(largest - found));
    largest = found;
  }

  [[unroll]] for (int i = 0; i < kOwnQuads; i += 2) {
    const vec4 a = exp2(scores[i] - largest), b = exp2(scores[i + 1] - largest);
    total += dot(a + b, vec4(1));
    tiles[room + own_row * kWeightStride + (sharer * kOwnQuads + i) / 2] =
        uvec4(packFloat2x16(f16vec2(a.xy)), packFloat2x16(f16vec2(a.zw)), packFloat2x16(f16vec2(b.xy)),
              packFloat2x16(f16vec2(b.zw)));
  }
  sync_subgroup();
}

void add_values() {
  [[unroll]] for (int k = 0; k < kKeys / kK; ++k) {
    LeftFragment weights[kHigh];
    [[unroll]] for (int h = 0; h < kHigh; ++h)
      coopMatLoad(weights[h], tiles, room + h * kM * kWeightStride + k * kK / 8, kWeightStride, kByRows);
    [[unroll]] for (int j = 0; j < kValueSize / kN; ++j) {
      RightFragment values;
      coopMatLoad(values, tiles, kValueTile + k * kK * kValueStride + j * kN / 8, kValueStride, kByRows);
      [[unroll]] for (int h = 0; h < kHigh; ++h)
        sums[h][j] = coopMatMulAdd(weights[h], values, sums[h][j]);
    }
  }
}

void store_sums(bool is_wanted) {
  [[unroll]] for (int apart = kOwnRows; apart < kLanes; apart *= 2)
    total += subgroupShuffleXor(total, apart);
  [[unroll]] for (int j = 0; j < kValueSize / kN; ++j) {
    sync_subgroup();
    [[unroll]] for (int h = 0; h < kHigh; ++h)
      coopMatStore(sums[h][j], tiles, room + h * kM * kScoreStride, kScoreStride, kByRows);
    sync_subgroup();
    for (int quad = sharer; quad < kN / 4 && is_wanted; quad += kSharers)
      Quads(result_address(query)).at[j * kN / 4 + quad] =
          uintBitsToFloat(tiles[room + own_row * kScoreStride + quad]) / total;
  }
}

void main() {
  if (!find_queries(kSubgroups * kOwnRows, false)) return;
  own_row = lane() % kOwnRows;
  sharer = lane() / kOwnRows;
  room = kValueTile + kKeys * kValueStride + subgroup() * kOwnRows * kScoreStride;
  query = query_at(subgroup() * kOwnRows + own_row);
  begin = query_at(0).begin;
  end = query_at(query_count - 1).end;
  find_pages(begin / kKeys * kKeys);
  fetch(begin / kKeys * kKeys);
  find_pages(begin / kKeys * kKeys + kKeys);
  load_queries();
  largest = kHasSinks ? sink_of(query) * kLog2E : kLowest;
  total = kHasSinks && sharer == 0 ? 1 : 0;
  [[unroll]] for (int i = 0; i < kHigh * kValueSize / kN; ++i)
    sums[i % kHigh][i / kHigh] = SumFragment(0);

  for (int first_key = begin / kKeys * kKeys; first_key < end; first_key += kKeys) {
    barrier();
    stage();
    barrier();
    fetch(first_key + kKeys);
    find_pages(first_key + 2 * kKeys);
    if (subgroupAny(first_key < query.end && first_key + kKeys > query.begin)) {
      score_tile();
      weigh_tile(first_key);
      add_values();
    }
  }
  store_sums(subgroup() * kOwnRows + own_row < query_count);
}
