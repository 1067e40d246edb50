// A sequence's queries that read one head of the cache are numbered row by row, and within a row head by head. A
// workgroup takes a run of them.
#include "attention/cache.glsl"
#include "common/functions.glsl"

layout(constant_id = 5) const bool kAdjusts = false;  // Whether there is a soft cap or a distance bias.
layout(constant_id = 6) const bool kHasSinks = false;
layout(push_constant) uniform Arguments { AttentionArguments a; };

PagedSequence sequence;
Address pages;
int key_head, first_query, query_count;

// The grid's third dimension has this many workgroups for each head of the cache, and they share out its keys.
int grid_splits() { return int(gl_NumWorkGroups.z / uint(a.cache.heads)); }

// Returns false if the workgroup has no queries. In a step, each sequence has one row.
bool find_queries(int most, bool is_step) {
  int index = a.first_workgroup + workgroup();
  if (is_step) {
    const int runs = divide_up(a.sharing, most);
    if (index / runs >= a.sequence_count) return false;
    sequence = PagedSequences(a.sequences.records).at[index / runs];
    index %= runs;
  } else {
    for (int i = 0;; ++i) {
      if (i == a.sequence_count) return false;
      sequence = PagedSequences(a.sequences.records).at[i];
      const int runs = divide_up(sequence.rows * a.sharing, most);
      if (index < runs) break;
      index -= runs;
    }
  }
  pages = advanced(a.sequences.pages, sequence.first_page, 4);
  key_head = int(gl_WorkGroupID.z) / grid_splits();
  first_query = index * most;
  query_count = min(most, sequence.rows * a.sharing - first_query);
  return query_count > 0;
}

struct Query {
  int row, head, position;
  int begin, end;  // The keys that it sees.
};

// Those past the workgroup's last repeat it.
Query query_at(int own) {
  const int number = first_query + min(own, query_count - 1), row = number / a.sharing;
  Query query;
  query.row = sequence.first_row + row;
  query.head = key_head * a.sharing + number - row * a.sharing;
  query.position = sequence.tokens - sequence.rows + row;
  const int reach = a.window > 0 && a.window < sequence.tokens ? a.window : sequence.tokens;
  query.begin = a.mask == kChunked ? query.position - query.position % a.window : max(0, query.position + 1 - reach);
  query.end = a.mask != 0 ? query.position + 1 : min(sequence.tokens, query.position + reach);
  if (a.mask == 0 && a.window == 0) query.end = sequence.tokens;
  return query;
}

Address query_address(Query query) { return row_address(a.queries, query.row) + uint(4 * query.head * kKeySize); }
Address result_address(Query query) { return row_address(a.result, query.row) + uint(4 * query.head * kValueSize); }

// Applies the soft cap and the distance bias to a scaled score.
float adjusted(float score, Query query, int key) {
  const float cap = Extras(a.extras).of.soft_cap;
  if (cap > 0) score = cap * exact_tanh(score / cap);
  const Rows bias = Extras(a.extras).of.distance_bias;
  const int reach = bias.columns / 2;
  return score + value_or(bias, query.head, reach + clamp(key - query.position, -reach, reach), 0);
}

float sink_of(Query query) { return kHasSinks ? Floats(Extras(a.extras).of.sinks).at[query.head] : kLowest; }
