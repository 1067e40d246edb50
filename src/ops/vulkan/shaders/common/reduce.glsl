// Reductions over a workgroup, whose threads must all call them. Each is also a barrier for shared memory.

shared vec4 of_subgroups[kSubgroups];

void share_among_subgroups(vec4 value) {
  barrier();
  if (lane() == 0) of_subgroups[subgroup()] = value;
  barrier();
}

vec4 workgroup_sum(vec4 value) {
  share_among_subgroups(subgroupAdd(value));
  precise vec4 sum = vec4(0);
  for (int i = 0; i < kSubgroups; ++i) sum += of_subgroups[i];
  return sum;
}

float workgroup_sum(float value) {
  share_among_subgroups(vec4(subgroupAdd(value)));
  precise float sum = 0;
  for (int i = 0; i < kSubgroups; ++i) sum += of_subgroups[i].x;
  return sum;
}

float workgroup_max(float value) {
  share_among_subgroups(vec4(subgroupMax(value)));
  float largest = of_subgroups[0].x;
  for (int i = 1; i < kSubgroups; ++i) largest = max(largest, of_subgroups[i].x);
  return largest;
}
