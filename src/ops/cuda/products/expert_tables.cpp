#include "ops/cuda/products/expert_tables.h"

#include <vector>

#include "core/error.h"

namespace myna::cuda {
namespace {

const std::vector<Band>& bands_of(const Linear& layer) { return CudaMatrix::bands_of(*layer.weights); }
BandWeights weights_of(const Linear& layer) { return {bands_of(layer).front().data, layer.bias.data}; }

}  // namespace

// A step has no time to compare thousands of experts, so a list is known by its length and its two ends.
template <class Layer>
std::optional<HeadLayers> ExpertTables::list(int count, const Layer& layer) {
  const Matrix& key = layer(0).weights;
  const std::array ends{weights_of(layer(0)), weights_of(layer(count - 1))};
  if (const auto known = entries_.find(key);
      known != entries_.end() && known->second.ends == ends && known->second.layers.of_one_token.size == count)
    return known->second.layers;

  const Band& band = bands_of(layer(0)).front();
  std::vector<BandWeights> weights;
  std::vector<ExpertGroup> groups;
  for (int i = 0; i < count; ++i) {
    if (bands_of(layer(i)).size() != 1 || !bands_of(layer(i)).front().is_like(band)) return std::nullopt;
    weights.push_back(weights_of(layer(i)));
    groups.push_back({.expert = i, .first_row = i, .rows = 1});
  }

  const std::size_t weight_bytes = std::span(weights).size_bytes(), group_bytes = std::span(groups).size_bytes();
  const Memory memory = queue_.allocate(weight_bytes + group_bytes);
  transfers_.upload(weights.data(), memory.get(), weight_bytes);
  transfers_.upload(groups.data(), memory.get() + weight_bytes, group_bytes);
  const HeadLayers layers{{band, reinterpret_cast<const BandWeights*>(memory.get())},
                          {reinterpret_cast<const ExpertGroup*>(memory.get() + weight_bytes), count}};
  std::erase_if(entries_, [](const auto& entry) { return entry.first.expired(); });
  entries_.insert_or_assign(key, Entry{ends, layers, memory});
  return layers;
}

ExpertLayer ExpertTables::of(const Experts& experts) {
  require(std::ssize(experts.all) <= kMostExperts, "on a GPU, a layer has {} experts, expected at most {}",
          experts.all.size(), kMostExperts);
  const auto product = [&](Linear GatedLayers::* role) {
    const std::optional<HeadLayers> listed =
        list(static_cast<int>(experts.all.size()), [&](int i) -> const Linear& { return experts.all[i].*role; });
    if (!listed) fail("on a GPU, the experts of a layer must have one type and shape");
    return listed->product;
  };
  return {product(&GatedLayers::gate), product(&GatedLayers::up), product(&GatedLayers::down)};
}

std::optional<HeadLayers> ExpertTables::of(std::span<const Linear> heads) {
  return list(static_cast<int>(heads.size()), [&](int i) -> const Linear& { return heads[i]; });
}

}  // namespace myna::cuda
