#pragma once

#include <vector>

#include "ops/cpu/multiplier.h"

namespace myna::cpu {

// Runs a mixture of experts. The gated products of all experts share one parallel loop, and so do their last products.
class ExpertMixer {
 public:
  ExpertMixer(Processor& processor, Multiplier& multiplier) : processor_(processor), multiplier_(multiplier) {}

  void add(Tensor sum, Tensor x, Tensor scores, const Experts& experts);

 private:
  void add_rows(Tensor sum, Tensor x, Tensor scores, const Experts& experts);
  void route(Tensor scores, const Experts& experts);
  void sort_by_expert(const Experts& experts);
  void multiply(Tensor x, const Experts& experts, Tensor hidden, Tensor outputs);

  Processor& processor_;
  Multiplier& multiplier_;

  // For each row and rank: the expert, its share, and the pair's slot. Slots are in the order of the experts.
  std::vector<int> chosen_;
  std::vector<float> shares_;
  std::vector<int> slots_;

  std::vector<int> slot_rows_;    // The row of the input that each slot reads.
  std::vector<int> first_slots_;  // For each expert, and then the number of slots.
  std::vector<Product> products_;
};

}  // namespace myna::cpu
