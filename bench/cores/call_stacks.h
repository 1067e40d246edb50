#pragma once

#include <map>
#include <string>
#include <vector>

namespace myna::bench {

// Numbers the places from which loops are started, and later names them.
class CallStacks {
 public:
  int current();  // The number of the calling thread's stack.

  // For each number, its innermost functions outside the pool, as in "multiply < Ops::linear < FeedForward".
  // It runs binutils' addr2line.
  std::vector<std::string> names() const;

 private:
  std::map<std::vector<void*>, int> numbers_;
};

}  // namespace myna::bench
