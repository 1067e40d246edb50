#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "nn/weights.h"

// Factors that the codec's files keep apart, and that are folded into the weights at load.
namespace myna {

// A codebook is stored as the sum of each entry's cluster, and its size.
std::vector<float> divided_by_usage(std::vector<float> sums, std::span<const float> usage);

// [size, width]: the tensor `sums` over the "cluster_usage" beside it. Without that, it is already divided.
std::vector<float> codebook_entries(const Weights& book, std::string_view sums, int size, int width);

// The layer `name`, with each output multiplied by its entry in the tensor `scales`.
Linear scaled_linear(const Weights& weights, std::string_view name, const LinearShape& shape, std::string_view scales);

}  // namespace myna
