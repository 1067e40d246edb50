#version 460
// Attention in floats, for decoding, and for any number of rows where cooperative matrices do not serve.
//
// Keys are cut into spans at fixed positions, which the splits take in turn. The last split to finish merges all of
// them, starting with that of a query's first span. So a query's bits do not depend on the other queries.
#include "common/base.glsl"
#include "attention/queries.glsl"

layout(constant_id = 7) const int kQueries = 1;
layout(constant_id = 8) const int kSubsets = 16;  // Of a span's keys. A thread sums one piece of one subset's values.
layout(constant_id = 9) const bool kIsStep = false;  // Then it also rotates the heads and writes the new token.

layout(buffer_reference, buffer_reference_align = 16) coherent buffer Partials { float at[]; };
layout(buffer_reference, buffer_reference_align = 16) coherent buffer PartialQuads { vec4 at[]; };

const int kKeyQuads = kKeySize / 4, kNewKey = kQueries * kKeyQuads, kNewValue = kNewKey + kKeyQuads;
const int kOwnKeyPieces = kKeyPieces / 2, kOwnValues = kSpanKeys / kSubsets;  // Two threads share a key.
const int kAhead = kCacheType == kFloatCache ? 4 : 8;
const int kPartialSize = kValueSize + 4;  // The sums, the largest score, the total weight, and padding.

shared vec4 staged[kNewValue + kValueSize / 4];
#include "attention/staging.glsl"

shared float scores[2][kQueries][kSpanKeys];  // Each half of the channels gives some. The weights replace the first.
shared float largests[kQueries], totals[kQueries], fadings[kQueries];
shared float subset_sums[kValueSize][kSubsets + 1];
shared bool merges;

int begin, end;  // The keys that any of the queries sees.
CachePiece keys[kAhead], values[kAhead];
vec4 sums[kQueries][2];

int subset() { return thread() & (kSubsets - 1); }
int value_piece() { return thread() / kSubsets; }
bool is_new(int key) { return kIsStep && key == sequence.tokens - 1; }
bool is_stored(int key) { return key >= begin && key < end && !is_new(key); }

void fetch_keys(int span, int first) {
  const int key = span * kSpanKeys + (thread() & (kSpanKeys - 1)), start = thread() / kSpanKeys * kOwnKeyPieces + first;
  [[unroll]] for (int i = 0; i < kAhead; ++i)
    keys[i] = kNoPiece;
  if (!is_stored(key)) return;
  const Address page = head_page(a.cache, pages, key_head, key);
  [[unroll]] for (int i = 0; i < kAhead; ++i) {
    if (first + i < kOwnKeyPieces) keys[i] = fetch_cached(page, kKeySide, start + i, key);
  }
}

void fetch_values(int span, int first) {
  Address own_pages[kAhead];
  [[unroll]] for (int i = 0; i < kAhead; ++i) {
    const int key = span * kSpanKeys + (first + i) * kSubsets + subset();
    own_pages[i] = head_page(a.cache, pages, key_head, max(begin, min(key, end - 1)));
  }
  [[unroll]] for (int i = 0; i < kAhead; ++i) {
    const int key = span * kSpanKeys + (first + i) * kSubsets + subset();
    values[i] = kNoPiece;
    if (first + i < kOwnValues && value_piece() < kValuePieces && is_stored(key))
      values[i] = fetch_cached(own_pages[i], kValueSide, value_piece(), key);
  }
}

// Every workgroup that reads the new token writes it, and all write the same bytes.
void stage_heads(bool reads_new_token) {
  Floats angles = row_of(a.angles, sequence.first_row);
  const int pairs = a.angles.columns / 2, heads = a.cache.heads;
  for (int own = subgroup(); own < kQueries + (reads_new_token ? 2 : 0); own += kSubgroups) {
    const int side = own - kQueries;
    Address head = query_address(query_at(own));
    RowNorm norm = kNoNorm;
    if (kIsStep && side < 0) norm = Extras(a.extras).of.query_norm;
    if (side == kKeySide) norm = Extras(a.extras).of.key_norm;
    if (side >= 0) {
      const int column = side == kKeySide ? key_head * kKeySize : heads * kKeySize + key_head * kValueSize;
      head = row_address(a.queries, sequence.first_row) + uint(4 * (a.queries.columns + column));
    }
    const bool is_value = side == kValueSide;
    stage_head(Floats(head), is_value ? kValueSize : kKeySize, norm, angles, is_value ? 0 : pairs, own * kKeyQuads);
    if (kIsStep && side >= 0) write_head(own * kKeyQuads, head_page(a.cache, pages, key_head, end - 1), side, end - 1);
  }
  if (thread() < kQueries) {
    largests[thread()] = kLowest;
    totals[thread()] = 0;
  }
  barrier();
}

void score_keys(int span) {
  const int own = thread() & (kSpanKeys - 1), side = thread() / kSpanKeys;
  float dots[kQueries];
  [[unroll]] for (int q = 0; q < kQueries; ++q)
    dots[q] = 0;
  for (int first = 0; first < kOwnKeyPieces; first += kAhead) {
    if (first > 0) fetch_keys(span, first);
    [[unroll]] for (int i = 0; i < 2 * kAhead; ++i) {
      if (first + i / 2 >= kOwnKeyPieces) break;
      const int quad = 2 * (side * kOwnKeyPieces + first) + i;
      vec4 channels = cached_quad(keys[i / 2], i % 2);
      if (is_new(span * kSpanKeys + own)) channels = staged[kNewKey + quad];
      [[unroll]] for (int q = 0; q < kQueries; ++q)
        dots[q] = add_products(staged[q * kKeyQuads + quad], channels, dots[q]);
    }
  }
  [[unroll]] for (int q = 0; q < kQueries; ++q)
    scores[side][q][own] = dots[q];
}

// A subgroup turns one query's scores into weights.
void weigh_keys(int span) {
  for (int q = subgroup(); q < kQueries; q += kSubgroups) {
    const Query query = query_at(q);
    const float before = largests[q];
    float largest = before;
    for (int own = lane(); own < kSpanKeys; own += kLanes) {
      const int key = span * kSpanKeys + own;
      precise float score = (scores[0][q][own] + scores[1][q][own]) * a.scale;
      if (kAdjusts) score = adjusted(score, query, key);
      scores[0][q][own] = score;
      if (key >= query.begin && key < query.end) largest = max(largest, score);
    }
    largest = subgroupMax(largest);
    precise float total = 0;
    for (int own = lane(); own < kSpanKeys; own += kLanes) {
      const int key = span * kSpanKeys + own;
      precise float weight = key >= query.begin && key < query.end ? exp(scores[0][q][own] - largest) : 0;
      scores[0][q][own] = weight;
      total += weight;
    }
    total = subgroupAdd(total);
    if (lane() != 0) continue;
    precise float fading = largest == before ? 1 : exp(before - largest);
    total += totals[q] * fading;
    fadings[q] = fading;
    totals[q] = total;
    largests[q] = largest;
  }
}

void add_values(int span) {
  if (value_piece() >= kValuePieces) return;
  [[unroll]] for (int i = 0; i < 2 * kQueries; ++i)
    sums[i / 2][i % 2] = add_multiple(fadings[i / 2], sums[i / 2][i % 2], vec4(0));
  for (int first = 0; first < kOwnValues; first += kAhead) {
    if (first > 0) fetch_values(span, first);
    [[unroll]] for (int i = 0; i < kAhead; ++i) {
      if (first + i >= kOwnValues) break;
      const int own = (first + i) * kSubsets + subset();
      [[unroll]] for (int quad = 0; quad < 2; ++quad) {
        vec4 channels = cached_quad(values[i], quad);
        if (is_new(span * kSpanKeys + own)) channels = staged[kNewValue + 2 * value_piece() + quad];
        [[unroll]] for (int q = 0; q < kQueries; ++q)
          sums[q][quad] = add_multiple(scores[0][q][own], channels, sums[q][quad]);
      }
    }
  }
}

Partials partial_of(int q, int split) {
  const int unit = workgroup() * a.cache.heads + key_head;
  return Partials(advanced(a.partials, (unit * kQueries + q) * grid_splits() + split, 4 * kPartialSize));
}

float weight_of(float score, float largest) { return score == largest ? 1 : exp(score - largest); }

// With one split, this gives the bits that `merge` would.
void store_sums(int split, int splits) {
  [[unroll]] for (int q = 0; q < kQueries; ++q) {
    if (q >= query_count) break;
    if (q > 0) barrier();
    if (value_piece() < kValuePieces) {
      [[unroll]] for (int i = 0; i < 8; ++i)
        subset_sums[8 * value_piece() + i][subset()] = sums[q][i / 4][i % 4];
    }
    barrier();
    for (int channel = thread(); channel < kValueSize; channel += kThreads) {
      precise float sum = 0;
      [[unroll]] for (int i = 0; i < kSubsets; ++i)
        sum += subset_sums[channel][i];
      if (splits > 1) {
        partial_of(q, split).at[channel] = sum;
        continue;
      }
      const Query query = query_at(q);
      const float sink = sink_of(query), largest = max(largests[q], sink);
      const float weight = weight_of(largests[q], largest);
      precise float value = sum * weight * (1 / (totals[q] * weight + weight_of(sink, largest)));
      Floats(result_address(query)).at[channel] = value;
    }
  }
  if (splits == 1 || thread() >= query_count) return;
  partial_of(thread(), split).at[kValueSize] = largests[thread()];
  partial_of(thread(), split).at[kValueSize + 1] = totals[thread()];
}

bool is_last_to_arrive(int splits) {
  memoryBarrierBuffer();
  barrier();
  if (thread() == 0) {
    const int unit = workgroup() * a.cache.heads + key_head;
    merges = atomicAdd(Ints(a.arrivals).at[unit], 1) == splits - 1;
    if (merges) Ints(a.arrivals).at[unit] = 0;  // For the next dispatch.
  }
  barrier();
  memoryBarrierBuffer();
  return merges;
}

void merge(int splits) {
  for (int i = thread(); i < query_count * splits; i += kThreads) {
    scores[0][i / splits][i % splits] = partial_of(i / splits, i % splits).at[kValueSize];
    scores[1][i / splits][i % splits] = partial_of(i / splits, i % splits).at[kValueSize + 1];
  }
  barrier();
  for (int i = thread(); i < query_count * (kValueSize / 4); i += kThreads) {
    const int q = i / (kValueSize / 4), quad = i % (kValueSize / 4);
    const Query query = query_at(q);
    float largest = sink_of(query);
    for (int split = 0; split < splits; ++split) largest = max(largest, scores[0][q][split]);
    const int first = (query.begin / kSpanKeys - begin / kSpanKeys) % splits;
    precise vec4 sum = vec4(0);
    precise float total = 0;
    for (int done = 0; done < splits; done += 8) {
      vec4 parts[8];
      int order[8];
      [[unroll]] for (int j = 0; j < 8; ++j) {
        order[j] = first + min(done + j, splits - 1);
        if (order[j] >= splits) order[j] -= splits;
        parts[j] = PartialQuads(partial_of(q, order[j])).at[quad];
      }
      [[unroll]] for (int j = 0; j < 8; ++j) {
        const float weight = done + j < splits ? weight_of(scores[0][q][order[j]], largest) : 0;
        sum += parts[j] * weight;
        total += scores[1][q][order[j]] * weight;
      }
    }
    precise vec4 values = sum * (1 / (total + weight_of(sink_of(query), largest)));
    Quads(result_address(query)).at[quad] = values;
  }
}

void main() {
  if (!find_queries(kQueries, kIsStep)) return;
  begin = query_at(0).begin;
  end = query_at(kQueries - 1).end;
  const int first_span = begin / kSpanKeys, spans = max(1, divide_up(end, kSpanKeys) - first_span);
  const int split = int(gl_WorkGroupID.z) % grid_splits(), splits = min(spans, grid_splits());
  if (split >= splits) return;

  [[unroll]] for (int i = 0; i < 2 * kQueries; ++i)
    sums[i / 2][i % 2] = vec4(0);
  for (int span = first_span + split; span < first_span + spans; span += splits) {
    fetch_keys(span, 0);
    if (kQueries == 1) fetch_values(span, 0);  // With more queries, there are no registers to spare.
    if (span == first_span + split) stage_heads(kIsStep && (spans - 1) % splits == split);
    score_keys(span);
    if (kQueries > 1) fetch_values(span, 0);
    barrier();
    weigh_keys(span);
    barrier();
    add_values(span);
    barrier();
  }
  store_sums(split, splits);
  if (splits > 1 && is_last_to_arrive(splits)) merge(splits);
}
