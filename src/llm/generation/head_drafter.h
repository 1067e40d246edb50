#pragma once

#include <vector>

#include "llm/generation/drafter.h"
#include "llm/models/heads/draft_head.h"

namespace myna {

// Guesses with a model's head, for all texts at once.
class HeadDrafter final : public Drafter {
 public:
  HeadDrafter(Ops& ops, const DraftHead& head) : ops_(ops), head_(head) {}

  Work guess(const StackBatch& pass, Tensor states, std::span<PassedText> texts) override;

 private:
  Tensor read_pass(const StackBatch& pass, Tensor states, std::span<const PassedText> texts);
  Tensor guess_once(Tensor attended);
  Tensor attend_again(Tensor features);

  Ops& ops_;
  const DraftHead& head_;
  std::vector<PassedText*> guessing_;
  std::vector<int> rows_;  // Of those texts, in the last result.
  StackBatch batch_;
  std::vector<int> tokens_;
};

}  // namespace myna
