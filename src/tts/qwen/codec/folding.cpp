#include "tts/qwen/codec/folding.h"

#include <algorithm>

namespace myna {

std::vector<float> divided_by_usage(std::vector<float> sums, std::span<const float> usage) {
  const std::size_t width = sums.size() / usage.size();
  for (std::size_t entry = 0; entry < usage.size(); ++entry) {
    const float count = std::max(usage[entry], 1e-5F);
    for (float& sum : std::span(sums).subspan(entry * width, width)) sum /= count;
  }
  return sums;
}

std::vector<float> codebook_entries(const Weights& book, std::string_view sums, int size, int width) {
  std::vector<float> entries = book.floats(sums, {size, width});
  if (!book.has("cluster_usage")) return entries;
  return divided_by_usage(std::move(entries), book.floats("cluster_usage", {size}));
}

Linear scaled_linear(const Weights& weights, std::string_view name, const LinearShape& shape, std::string_view scales) {
  const std::vector<float> factors = weights.floats(scales, {shape.out});
  std::vector<float> rows = weights[name].floats("weight", {shape.out, shape.in});
  std::vector<float> bias;
  if (shape.bias == Bias::present) bias = weights[name].floats("bias", {shape.out});
  for (std::size_t out = 0; out < factors.size(); ++out) {
    const float factor = factors[out];
    for (float& weight : std::span(rows).subspan(out * shape.in, shape.in)) weight *= factor;
  }
  for (std::size_t i = 0; i < bias.size(); ++i) bias[i] *= factors[i];
  return weights.linear_of(rows, shape.in, bias);
}

}  // namespace myna
