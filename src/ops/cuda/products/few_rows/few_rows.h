#pragma once

#include <span>

#include "ops/cuda/products/product.h"

// Products of up to kFewRows rows, and those of experts. They are bound by memory, and a row's result does not depend
// on the other rows.
namespace myna::cuda {

// Weights that are stored like some band's: an expert's, or those of a projection's `up`.
struct BandWeights {
  bool operator==(const BandWeights&) const = default;

  const std::byte* data = nullptr;
  const float* bias = nullptr;
};

// Consecutive rows of a product that have chosen the same expert.
struct ExpertGroup {
  int expert = 0, first_row = 0, rows = 0;
};

// Gives each group of rows its expert's weights in place of a band's. Its tables are on the GPU.
struct RoutedWeights {
  Table<const ExpertGroup> groups;  // Some may have no rows.
  int rows_per_group = 0;           // At most. It is one that group_rows gives.
  const BandWeights* experts = nullptr;
  const BandWeights* up_experts = nullptr;  // As Fusions::up.
  const int* sources = nullptr;             // The row of the input that each row takes, unless it is its own.
};

// The size of group that suits experts which have about this many rows each.
int group_rows(const CardTraits& card, int rows);

// What a product may do besides. A band of floats can only be routed.
struct Fusions {
  const Norm* norm = nullptr;  // Of the input.
  BandWeights up;              // The activated result is multiplied by this second product of the only band.
  RoutedWeights routing;
};

// Unless the band is of floats, a row keeps 11 bits of each value under a scale of its own.
void multiply_few_rows(Queue& queue, Tensor x, std::span<const Band> bands, const Destination& to,
                       const Fusions& fusions = {});

}  // namespace myna::cuda
