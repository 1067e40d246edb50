#pragma once

#include <vector>

namespace myna {

// The logical processors on which the process's main thread may be scheduled, in rising order. The workers serve
// every caller, so the mask of whichever thread calls first must not confine them.
std::vector<int> processors_in_affinity_mask();

// Keeps the calling thread to these processors. If the system refuses, the thread stays as it was.
void bind_this_thread(const std::vector<int>& processors);

// Whether an Arm processor has NEON's 8-bit dot product. It is false on other processors.
bool has_neon_dot_product();

// The same for NEON's products of 8-bit matrices, i8mm.
bool has_neon_byte_matrices();

}  // namespace myna
