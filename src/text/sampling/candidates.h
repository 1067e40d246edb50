#pragma once

#include <vector>

#include "text/sampling/logit_row.h"

namespace myna {

// The tokens that a sampler may still choose, and the rules that drop some of them. No rule reorders them, or drops
// the last. Those that take `at_least` keep that many, if there are as many.
class Candidates {
 public:
  const RankedToken& likeliest() const;

  // Sets the weights to probabilities relative to the likeliest candidate's, and returns their sum.
  double weigh(float temperature = 1);

  float deviation() const;  // The standard deviation of the logits.
  double entropy_share();   // The entropy, divided by the most that so many tokens can have.

  void sort_by_logit();  // Best first; of equals, the lower token.
  void sort_by_token();

  void keep_top(int count);
  void keep_reaching(float floor, int at_least = 1);

  // The likeliest candidates whose weights, as they stand, reach `mass`.
  void keep_likeliest(double mass, int at_least = 1);

  // Those whose surprise is nearest the entropy, until their probabilities pass `share`.
  void keep_typical(float share, int at_least = 1);

  // XTC: of those whose probability reaches `threshold`, only the least likely stays.
  void exclude_top_choices(float threshold, int at_least = 1);

  // Divides the logits. At zero only the likeliest candidate stays.
  void apply_temperature(float temperature);

  // The candidate at which the probabilities at this temperature, summed in order, pass `share`.
  const RankedToken& draw(float temperature, double share);

  std::vector<RankedToken> tokens;

 private:
  void rank_by_logit();
  void keep_first(double mass, int at_least);
  void keep_through(RankedToken last, int at_least);

  std::vector<RankedToken> scratch_;
};

// Orders by `rank`, and then by token.
bool ranks_before(const RankedToken& a, const RankedToken& b);

}  // namespace myna
