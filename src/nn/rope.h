#pragma once

#include <span>
#include <vector>

#include "ops/ops.h"

namespace myna {

// The frequencies of rotary position embedding, and the ways of stretching them over a longer context than a model
// was first trained on.
class Rope {
 public:
  // A head's first `channels` turn, in pairs.
  Rope(double base, int channels);

  int pairs() const { return static_cast<int>(frequencies_.size()); }

  void slow_down(double factor);
  void slow_down(std::span<const double> factors);  // One for each pair, as in LongRoPE.
  void stop_from(int pair);                         // That pair and the later ones do not turn.
  void amplify(double factor) { magnitude_ *= factor; }

  // Llama 3 and YaRN slow down a pair that made few turns in the original context, keep one that made many, and
  // blend between.
  struct Blend {
    double factor = 1;
    double original_context = 0;
    double few_turns = 0;
    double many_turns = 0;  // More than `few_turns`. In Llama 4 they are equal, and nothing blends.
  };
  void blend_by_turns(const Blend& blend);                    // Llama 3
  void blend_by_index(const Blend& blend, bool whole_pairs);  // YaRN, arXiv 2309.00071

  Rotary upload(Ops& ops) const;

 private:
  double base_;
  std::vector<double> frequencies_;  // Radians per position.
  double magnitude_ = 1;
};

}  // namespace myna
