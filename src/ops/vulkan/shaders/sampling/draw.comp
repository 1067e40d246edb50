#version 460
// Draws a token from each row, with a workgroup for each. Nothing is sorted. A token's rank is a number that orders it
// as sorting would, and a search over ranks finds the one at which the best tokens reach some count or weight.
#include "common/base.glsl"
#include "common/reduce.glsl"

layout(push_constant) uniform Arguments { DrawArguments a; };

struct Draw {
  float temperature;
  int top_k;
  float top_p, uniform_value;
};

layout(buffer_reference, buffer_reference_align = 4) readonly buffer Draws { Draw at[]; };

Draw how;
float largest;
int token_bits;

float logit_at(int token) { return row_of(a.logits, int(gl_WorkGroupID.x)).at[token]; }

// Higher is better. The low bits count down with the token.
uint64_t rank_of(float logit, int token) {
  const uint bits = logit == 0 ? 0 : floatBitsToUint(logit);
  return uint64_t(bits >> 31 != 0 ? ~bits : bits | 0x80000000u) << token_bits | uint((1 << token_bits) - 1 - token);
}

// How many tokens reach each of four ranks, or how much they weigh.
vec4 measure_from(u64vec4 ranks, bool counts) {
  vec4 sums = vec4(0);
  for (int token = thread(); token < a.logits.columns; token += kThreads) {
    const float logit = logit_at(token);
    if (!is_finite(logit)) continue;
    const float weight = counts || logit == largest ? 1 : exp((logit - largest) / how.temperature);
    sums += mix(vec4(0), vec4(weight), greaterThanEqual(u64vec4(rank_of(logit, token)), ranks));
  }
  return workgroup_sum(sums);
}

// The rank of the first token at which the measure passes `limit`, or 0. Each round settles two bits.
uint64_t rank_that_passes(float limit, bool counts) {
  uint64_t rank = 0;
  for (int shift = 30 + token_bits; shift >= 0; shift -= 2) {
    const ivec4 passes = ivec4(greaterThan(measure_from(rank + (u64vec4(0, 1, 2, 3) << shift), counts), vec4(limit)));
    rank += uint64_t(passes.y + passes.z + passes.w) << shift;
  }
  return rank;
}

int choose() {
  float own_largest = kMinusInfinity, first = kLowest;
  for (int token = thread(); token < a.logits.columns; token += kThreads) {
    const float logit = logit_at(token);
    if (!is_finite(logit) || logit <= own_largest) continue;
    own_largest = logit;
    first = float(-token);
  }
  largest = workgroup_max(own_largest);
  if (!is_finite(largest)) return 0;
  if (how.temperature == 0 || how.top_k == 1) return int(-workgroup_max(own_largest == largest ? first : kLowest));

  token_bits = (findMSB(a.logits.columns) + 2) & ~1;
  uint64_t last = how.top_k == 0 ? 0 : rank_that_passes(float(how.top_k - 1), true);
  if (how.top_p < 1) last = max(last, rank_that_passes(how.top_p * measure_from(u64vec4(last), false).x, false));
  const float total = measure_from(u64vec4(last), false).x;
  const uint64_t drawn = max(last, rank_that_passes(min(how.uniform_value, 0.9999999) * total, false));
  return min(~int(drawn) & ((1 << token_bits) - 1), a.logits.columns - 1);
}

void main() {
  how = Draws(a.draws).at[gl_WorkGroupID.x];
  const int token = choose();
  if (thread() == 0) Ints(a.tokens).at[gl_WorkGroupID.x] = token;
}
