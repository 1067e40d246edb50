#version 460
// Chooses a row's experts and their shares, as ops/expert_ranking.cpp defines them. A workgroup takes a row, and writes
// a task for each of its slots. An expert's place is the number of those that beat it.
#include "common/base.glsl"
#include "common/functions.glsl"
#include "common/reduce.glsl"

layout(push_constant) uniform Arguments { RouteArguments a; };
layout(buffer_reference, buffer_reference_align = 16) buffer Tasks { ExpertTask at[]; };

shared float weights[kMostExperts], merits[kMostExperts / 2];
shared int chosen[kMostExperts];

float logit_of(int expert) {
  const float logit = row_of(a.scores, workgroup()).at[expert];
  return is_nan(logit) ? -1e30 : max(logit, -1e30);
}

float score_of(int expert, float largest) {
  return a.is_sigmoid != 0 ? sigmoid(logit_of(expert)) : exp(logit_of(expert) - largest);
}

bool beats(float other, int other_index, float own, int own_index) {
  return other > own || (other == own && other_index < own_index);
}

void pass_over_groups(int experts) {
  const int size = experts / a.groups;
  for (int group = thread(); group < a.groups; group += kThreads) {
    vec2 best = vec2(kLowest);
    for (int i = group * size; i < (group + 1) * size; ++i) best = max(best, vec2(weights[i], min(best.x, weights[i])));
    merits[group] = a.is_sigmoid != 0 ? best.x + best.y : best.x;
  }
  barrier();
  for (int expert = thread(); expert < experts; expert += kThreads) {
    int place = 0;
    for (int group = 0; group < a.groups; ++group)
      place += int(beats(merits[group], group, merits[expert / size], expert / size));
    if (place >= a.active_groups) weights[expert] = kLowest;
  }
  barrier();
}

void main() {
  if (workgroup() >= a.rows) return;
  const int experts = a.scores.columns;
  const bool by_sigmoid = a.is_sigmoid != 0 && (a.bias != 0 || a.groups > 1);
  for (int expert = thread(); expert < experts; expert += kThreads) {
    const float weight = by_sigmoid ? sigmoid(logit_of(expert)) + value_or(a.bias, expert, 0) : logit_of(expert);
    weights[expert] = is_nan(weight) ? -1e30 : max(weight, -1e30);
  }
  barrier();
  if (a.groups > 1) pass_over_groups(experts);
  for (int expert = thread(); expert < experts; expert += kThreads) {
    int place = 0;
    for (int other = 0; other < experts; ++other) place += int(beats(weights[other], other, weights[expert], expert));
    chosen[place] = expert;
  }
  barrier();

  const float largest = logit_of(chosen[0]);
  float total = 0;
  for (int place = thread(); place < (a.renormalizes != 0 ? a.active_experts : experts); place += kThreads)
    total += score_of(chosen[place], largest);
  total = a.renormalizes != 0 || a.is_sigmoid == 0 ? workgroup_sum(total) + 1e-20 : 1;
  for (int place = thread(); place < a.active_experts; place += kThreads) {
    const int slot = workgroup() * a.active_experts + place, expert = chosen[place];
    Tasks(a.tasks).at[slot] = ExpertTask(expert, slot, 1, 0);
    Floats(a.shares).at[slot] = score_of(expert, largest) / total * value_or(a.scales, expert, 1);
  }
}
