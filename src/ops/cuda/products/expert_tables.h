#pragma once

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <span>

#include "ops/cuda/driver/transfers.h"
#include "ops/cuda/products/experts.h"

namespace myna::cuda {

// Where the weights of each mixture's experts lie, and those of each set of heads, uploaded when they are first used.
class ExpertTables {
 public:
  ExpertTables(Queue& queue, Transfers& transfers) : queue_(queue), transfers_(transfers) {}

  ExpertLayer of(const Experts& experts);
  std::optional<HeadLayers> of(std::span<const Linear> heads);  // Nothing, unless they are stored alike.

 private:
  struct Entry {
    std::array<BandWeights, 2> ends;  // The first and the last of the list.
    HeadLayers layers;
    Memory memory;
  };

  template <class Layer>
  std::optional<HeadLayers> list(int count, const Layer& layer);  // Of layer(0) to layer(count - 1).

  Queue& queue_;
  Transfers& transfers_;
  std::map<std::weak_ptr<const PackedMatrix>, Entry, std::owner_less<>> entries_;  // By the first matrix.
};

}  // namespace myna::cuda
