#pragma once

#include <compare>
#include <cstddef>
#include <set>
#include <vector>

#include "text/grammar/grammar.h"

namespace myna {

// One way to read the text so far: a place in a grammar's program, and where its rule may return to.
struct GrammarThread {
  int instruction;
  const std::vector<GrammarThread>* callers;  // Null outside the root rule.

  auto operator<=>(const GrammarThread&) const = default;
};

// Sorted, without repeats.
using GrammarThreads = std::vector<GrammarThread>;

// Runs all the threads of a grammar in step, which is Earley's algorithm. Threads that enter a rule at the same byte
// go on as one, with a set of callers, so ambiguity costs polynomial time. Equal sets of callers are one object, so
// threads compare equal whenever a situation recurs, wherever in the text.
class GrammarStepper {
 public:
  explicit GrammarStepper(const Grammar& grammar) : grammar_(grammar) {}

  // These return threads that each wait for a byte or a token, or accept.
  GrammarThreads start();
  GrammarThreads step(const GrammarThreads& threads, unsigned char value, bool literals_only);
  GrammarThreads step_by_reference(const GrammarThreads& threads, int token_id);

  // Between two calls of this, work past a limit is an error.
  void reset_work() { work_ = 0; }

  // Frees the sets of callers that `living` do not lead to.
  void keep_only(std::vector<const GrammarThreads*> living);

  // Of the sets of callers made since keep_only.
  std::size_t new_bytes() const { return new_bytes_; }

 private:
  struct Expansion;

  GrammarThreads expand(std::vector<GrammarThread> threads);
  void follow(std::vector<GrammarThread> threads, Expansion& expansion, bool may_return);
  const GrammarThreads* shared_callers(const std::vector<GrammarThread>& calls);
  void count_work(std::size_t steps);

  const Grammar& grammar_;
  std::set<GrammarThreads> caller_sets_;
  std::size_t work_ = 0;
  std::size_t new_bytes_ = 0;
};

}  // namespace myna
