#version 460
// Turns tasks of one slot each into tasks of up to `task_slots` slots that share an expert. It is one workgroup.
#include "common/base.glsl"

layout(push_constant) uniform Arguments { SortArguments a; };
layout(buffer_reference, buffer_reference_align = 16) buffer Tasks { ExpertTask at[]; };

shared int counts[kMostExperts], next_places[kMostExperts];

void main() {
  for (int expert = thread(); expert < a.experts; expert += kThreads) counts[expert] = 0;
  barrier();
  for (int slot = thread(); slot < a.slots; slot += kThreads) atomicAdd(counts[Tasks(a.choices).at[slot].expert], 1);
  barrier();

  // One more expert, after the last, takes the tasks that are left over.
  for (int expert = thread(); expert <= a.experts; expert += kThreads) {
    int place = 0, task = 0;
    for (int before = 0; before < expert; ++before) {
      place += counts[before];
      task += divide_up(counts[before], a.task_slots);
    }
    if (expert == a.experts) {
      for (; task < a.task_count; ++task) Tasks(a.tasks).at[task] = ExpertTask(0, 0, 0, 0);
      continue;
    }
    next_places[expert] = place;
    for (int done = 0; done < counts[expert]; done += a.task_slots)
      Tasks(a.tasks).at[task++] = ExpertTask(expert, place + done, min(a.task_slots, counts[expert] - done), 0);
  }
  barrier();

  Ints slots = Ints(advanced(a.tasks, a.task_count, 16));
  for (int slot = thread(); slot < a.slots; slot += kThreads)
    slots.at[atomicAdd(next_places[Tasks(a.choices).at[slot].expert], 1)] = slot;
}
