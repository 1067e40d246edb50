#version 460
// Answers queries about logits, in two dispatches. In the first a workgroup summarizes one part of a row, and in the
// second it merges one query's parts. In both, a thread holds `kOwn` candidates, and the best are taken one by one.
#include "common/base.glsl"
#include "common/reduce.glsl"

layout(constant_id = 2) const int kOwn = 16;
layout(constant_id = 3) const bool kMerges = false;
layout(push_constant) uniform Arguments { SummaryArguments a; };

struct LogitQuery {
  int row, begin, end, mask, top;
  float temperature, uniform_value;
};

struct Candidate {
  int token;
  float logit;
};

// A part's totals are relative to its best logit, and are not logarithms.
struct LogitSummary {
  Candidate top[kMostTop];
  float total;
  Candidate drawn;
  float tempered_total;
  int is_damaged;
};

layout(buffer_reference, buffer_reference_align = 4) readonly buffer Queries { LogitQuery at[]; };
layout(buffer_reference, buffer_reference_align = 4) buffer Summaries { LogitSummary at[]; };

const int kPartTokens = kOwn * kThreads;
#define kNobody Candidate(-1, kMinusInfinity)

shared Candidate leaders[2][kSubgroups];
shared float of_threads[kThreads];

LogitQuery query;
Candidate own[kOwn];
int damage = 0;

// No load depends on a branch of its own, so those of several calls overlap.
Candidate candidate_at(int token) {
  const int read = max(0, min(token, query.end - 1));
  const float logit = row_of(a.logits, query.row).at[read];
  const int mask = query.mask < 0 ? -1 : Ints(a.masks).at[query.mask + (read >> 5)];
  const bool is_asked = all(bvec2(token < query.end, (mask >> (read & 31) & 1) != 0));
  damage |= int(all(bvec3(is_asked, !is_finite(logit), floatBitsToUint(logit) != 0xFF800000u)));
  const bool is_allowed = all(bvec2(is_asked, is_finite(logit)));
  return Candidate(mix(-1, token, is_allowed), mix(kMinusInfinity, logit, is_allowed));
}

Candidate better(Candidate one, Candidate other) {
  const bool loses = mix(other.logit > one.logit, other.token < one.token, other.logit == one.logit);
  return Candidate(mix(one.token, other.token, loses), mix(one.logit, other.logit, loses));
}

// Writes the best candidates, and returns the largest logit.
float list_top(Summaries summaries, int index) {
  Candidate own_best = kNobody;
  [[unroll]] for (int i = 0; i < kOwn; ++i)
    own_best = better(own_best, own[i]);
  float largest = kMinusInfinity;
  for (int place = 0; place < max(query.top, 1); ++place) {
    const float logit = subgroupMax(own_best.logit);
    const int token = subgroupMin(own_best.logit == logit ? own_best.token : 0x7FFFFFFF);
    if (lane() == 0) leaders[place & 1][subgroup()] = Candidate(token, logit);
    barrier();
    Candidate best = leaders[place & 1][0];
    for (int i = 1; i < kSubgroups; ++i) best = better(best, leaders[place & 1][i]);
    if (place == 0) largest = best.logit;
    if (thread() == 0 && (place < query.top || !kMerges)) summaries.at[index].top[place] = best;
    if (place + 1 >= query.top || best.token < 0 || own_best.token != best.token) continue;
    own_best = kNobody;
    [[unroll]] for (int i = 0; i < kOwn; ++i) {
      if (better(own[i], best).token != own[i].token) own_best = better(own_best, own[i]);
    }
  }
  return largest;
}

// The weight of a logit, and its weight at the temperature.
vec2 weights_of(Candidate candidate, float largest) {
  if (candidate.token < 0) return vec2(0);
  const float below = candidate.logit - largest;
  return vec2(exp(below), below == 0 ? 1 : query.temperature > 0 ? exp(below / query.temperature) : 0);
}

void summarize_part(int part, int index) {
  [[unroll]] for (int i = 0; i < kOwn; ++i)
    own[i] = candidate_at(query.begin + part * kPartTokens + i * kThreads + thread());
  const float largest = list_top(Summaries(a.parts), index);
  vec4 sums = vec4(0, 0, damage, 0);
  [[unroll]] for (int i = 0; i < kOwn; ++i)
    sums.xy += weights_of(own[i], largest);
  sums = workgroup_sum(sums);
  if (thread() != 0) return;
  Summaries(a.parts).at[index].total = sums.x;
  Summaries(a.parts).at[index].tempered_total = sums.y;
  Summaries(a.parts).at[index].is_damaged = int(sums.z > 0);
}

// The first thread whose weight brings the sum above `left`, or else the last that has any. It takes the weights before
// that thread off `left`.
int thread_that_passes(float weight, inout float left) {
  barrier();
  of_threads[thread()] = weight;
  barrier();
  int found = 0;
  float sum = 0, before = 0;
  for (int i = 0; i < kThreads && sum <= left; ++i) {
    if (of_threads[i] == 0) continue;
    found = i;
    before = sum;
    sum += of_threads[i];
  }
  left -= before;
  return found;
}

// The draw narrows from the parts to runs of tokens, and then to tokens.
Candidate draw(float part_weight, float left, float largest) {
  int first = query.begin + thread_that_passes(part_weight, left) * kPartTokens;
  float weight = 0;
  for (int i = 0; i < kOwn; ++i) weight += weights_of(candidate_at(first + thread() * kOwn + i), largest).y;
  first += thread_that_passes(weight, left) * kOwn;
  weight = thread() < kOwn ? weights_of(candidate_at(first + thread()), largest).y : 0;
  return candidate_at(first + thread_that_passes(weight, left));
}

void merge_parts(int index) {
  Summaries parts = Summaries(a.parts), summaries = Summaries(a.summaries);
  const int first = index * a.part_count, listed = max(query.top, 1);
  [[unroll]] for (int i = 0; i < kOwn; ++i) {
    const int entry = i * kThreads + thread();
    own[i] = kNobody;
    if (entry < listed * a.part_count) own[i] = parts.at[first + entry / listed].top[entry % listed];
  }
  Candidate leader = kNobody;
  vec4 part = vec4(0);
  if (thread() < a.part_count) {
    leader = parts.at[first + thread()].top[0];
    part.xyz = vec3(parts.at[first + thread()].total, parts.at[first + thread()].tempered_total,
                    parts.at[first + thread()].is_damaged);
  }
  if (thread() >= query.top && thread() < kMostTop) summaries.at[index].top[thread()] = kNobody;
  const float largest = list_top(summaries, index);
  part.xy *= weights_of(leader, largest);
  const vec4 sums = workgroup_sum(part);
  const bool draws = query.temperature > 0 && sums.x > 0;
  const Candidate drawn = draws ? draw(part.y, query.uniform_value * sums.y, largest) : kNobody;
  if (thread() != 0) return;
  summaries.at[index].total = sums.x > 0 ? largest + log(sums.x) : kMinusInfinity;
  summaries.at[index].drawn = drawn;
  summaries.at[index].tempered_total = draws ? largest / query.temperature + log(sums.y) : kMinusInfinity;
  summaries.at[index].is_damaged = int(sums.z > 0);
}

void main() {
  const int index = int(gl_WorkGroupID.y);
  query = Queries(a.queries).at[index];
  if (kMerges) {
    merge_parts(index);
  } else {
    summarize_part(int(gl_WorkGroupID.x), index * a.part_count + int(gl_WorkGroupID.x));
  }
}
