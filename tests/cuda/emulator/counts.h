#pragma once

// How the emulator was asked to run kernels.
struct EmulatorCounts {
  int single_launches = 0, graphs_built = 0, graph_launches = 0, patches = 0;
};

extern "C" [[gnu::visibility("default")]] EmulatorCounts* myna_emulator_counts();
