#pragma once

#include <map>
#include <memory>
#include <span>

#include "ops/vulkan/driver/queue.h"
#include "ops/vulkan/products/product.h"

namespace myna::vulkan {

// Products in which each row meets weights of its own: an expert's, or a head's.
class ChosenLayers {
 public:
  explicit ChosenLayers(Queue& queue) : queue_(queue) {}

  // A row has the same bits in a batch of any size.
  void add_experts(Tensor sum, Tensor x, Tensor scores, const Experts& experts);

  // Returns false if the heads are stored differently, or have rows enough for a product each.
  bool linear_by_heads(Tensor x, std::span<const Linear> heads, Tensor out);

 private:
  struct LayerPair {
    const Linear* layer = nullptr;
    const Linear* up = nullptr;  // Optional.
  };

  // The product of `count` layers. It has no band if they are not all one band of one type and shape.
  BandProduct product_of(int count, const std::function<LayerPair(int)>& layer_at, Activation activation, Tensor out);
  void add_slice_of_experts(Tensor sum, Tensor x, Tensor scores, const Experts& experts);

  struct AddressTable {
    std::vector<LayerAddresses> addresses;
    Memory memory;
  };

  Queue& queue_;
  std::map<std::weak_ptr<const PackedMatrix>, AddressTable, std::owner_less<>> tables_;  // By the first matrix.
};

}  // namespace myna::vulkan
