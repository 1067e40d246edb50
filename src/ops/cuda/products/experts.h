#pragma once

#include "ops/cuda/products/few_rows/few_rows.h"

namespace myna::cuda {

inline constexpr int kMostExperts = 1024;  // They are ranked in shared memory, and Turing has little.

// One of the three products of every expert. They are stored alike.
struct ExpertProduct {
  Band band;
  const BandWeights* experts = nullptr;  // On the GPU.
};

struct ExpertLayer {
  ExpertProduct gate, up, down;
};

// Rows are routed on the GPU, so the launches do not depend on the router's choices.
void add_experts(Queue& queue, Tensor sum, Tensor x, Tensor scores, const Experts& experts, const ExpertLayer& layer);

// Layers that each multiply one head's rows. To the kernels they are experts whose rows are known beforehand.
struct HeadLayers {
  ExpertProduct product;
  Table<const ExpertGroup> of_one_token;  // On the GPU. A group for each head.
};

void linear_by_heads(Queue& queue, Tensor x, const HeadLayers& heads, Tensor out);

}  // namespace myna::cuda
