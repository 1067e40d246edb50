#pragma once

namespace myna {

// The number of cores on which this process may be scheduled.
int cores_in_affinity_mask();

// Whether an Arm processor has NEON's 8-bit dot product. It is false on other processors.
bool has_neon_dot_product();

}  // namespace myna
