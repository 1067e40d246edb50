#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace myna {

// Looks for several strings at once in a stream of bytes, at one look-up a byte: Aho and Corasick's automaton.
class StringFinder {
 public:
  using State = std::uint16_t;  // A text starts at 0.

  // `what` names the strings in errors. None may be empty, and together they have at most 16 KiB.
  StringFinder(std::span<const std::string> strings, std::string_view what);

  State next(State state, char byte) const { return nodes_[state].next[static_cast<unsigned char>(byte)]; }

  // The index of the longest string that the text ends with, or -1.
  int found(State state) const { return nodes_[state].found; }

  // The length of the longest end of the text that begins a string.
  int partial_length(State state) const { return nodes_[state].depth; }

  // Whether a string ends somewhere in `bytes`.
  bool finds_in(std::string_view bytes, State state = 0) const;

 private:
  struct Node {
    std::array<State, 256> next{};
    int found = -1;
    int depth = 0;
  };

  std::vector<Node> nodes_;
};

}  // namespace myna
