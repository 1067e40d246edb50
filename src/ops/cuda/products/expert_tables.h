#pragma once

#include <map>
#include <memory>

#include "ops/cuda/driver/transfers.h"
#include "ops/cuda/products/experts.h"

namespace myna::cuda {

// For each mixture, where its experts' weights lie, uploaded when it is first used.
class ExpertTables {
 public:
  const ExpertLayer& of(const Experts& experts, Queue& queue, Transfers& transfers);

 private:
  struct Entry {
    ExpertLayer layer;
    Memory memory;
  };

  std::map<std::weak_ptr<const PackedMatrix>, Entry, std::owner_less<>> entries_;  // By the first expert's gate.
};

}  // namespace myna::cuda
