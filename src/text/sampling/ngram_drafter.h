#pragma once

#include <cstdint>
#include <span>
#include <unordered_map>
#include <vector>

namespace myna {

// Guesses that text goes on as it did before: finds the longest end of the tokens so far that also occurs earlier, and
// offers what followed it there. A suffix automaton does so in constant amortised time a token.
class NgramDrafter {
 public:
  // To be told every token in order, of the prompt and of the output.
  void append(int token);

  // The length of that match, or 0. The longer it is, the more of a draft tends to be right.
  int match_length() const;

  // `max` tokens, or none without a match. Valid until the next call.
  std::span<const int> draft(int max);

 private:
  // The runs of tokens that end at the same set of places.
  struct State {
    int length = 0;           // Of the longest run.
    int shorter = -1;         // The state of its longest end that occurs at more places.
    int end = 0;              // A recent one of the places.
    std::vector<int> tokens;  // Those that have an edge from here.
  };

  static std::uint64_t edge(int state, int token);
  bool add_edge(int state, int token, int target);
  int split(int state, int token);

  std::vector<int> tokens_, draft_;
  std::vector<State> states_{1};
  std::unordered_map<std::uint64_t, int> edges_;
  int whole_ = 0;      // The state of all the tokens.
  int match_end_ = 0;  // The index after the earlier occurrence.
};

}  // namespace myna
