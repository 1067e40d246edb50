#pragma once

#include <span>

#include "ops/operands.h"

// The definition of Routing, for one row of a router's outputs in the host's memory.
namespace myna {

struct RankedExpert {
  int expert = 0;
  float weight = 0;  // What it was ranked by, and after `route_row` an active expert's share.
};

// Fills `ranking`, which has a place for each expert, so that it starts with the active ones, best first. `bias` is the
// routing's own, or empty.
void rank_experts(const float* logits, const Routing& routing, std::span<const float> bias,
                  std::span<RankedExpert> ranking);

// Ranks the experts in that way, and gives each active one its share of the row's output.
void route_row(const float* logits, const Routing& routing, std::span<RankedExpert> ranking);

}  // namespace myna
