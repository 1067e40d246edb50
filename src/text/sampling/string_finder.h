#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace myna {

// Looks for several strings at once in a stream of bytes, in linear time and memory: Aho and Corasick's automaton.
class StringFinder {
 public:
  using State = std::uint32_t;  // A text starts at 0.

  // `what` names the strings in errors. None may be empty, and together they have at most 1 MiB.
  StringFinder(std::span<const std::string> strings, std::string_view what);

  State next(State state, char byte) const;

  // The index of the longest string that the text ends with, or -1.
  int found(State state) const { return nodes_[state].found; }

  // The length of the longest end of the text that begins a string.
  int partial_length(State state) const { return nodes_[state].depth; }

  // Whether a string ends somewhere in `bytes`.
  bool finds_in(std::string_view bytes, State state = 0) const;

 private:
  // A start of some of the strings, in the tree of them all. A link of 0 leads to the root, or nowhere.
  struct Node {
    State first_child = 0, sibling = 0;
    State shorter = 0;  // Its longest proper end that is a node too.
    int found = -1;
    int depth = 0;
    char byte = 0;  // Its last.
  };

  State child(State parent, char byte) const;
  State add_child(State parent, char byte);

  std::vector<Node> nodes_;
  std::array<State, 256> starts_{};  // The root's children by byte, since most of a text is read there.
};

}  // namespace myna
