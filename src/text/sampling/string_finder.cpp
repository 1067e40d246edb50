#include "text/sampling/string_finder.h"

#include <algorithm>
#include <queue>

#include "core/error.h"

namespace myna {

StringFinder::StringFinder(std::span<const std::string> strings, std::string_view what) : nodes_(1) {
  constexpr std::size_t kMaxBytes = 1 << 20;
  std::size_t bytes = 0;
  for (int index = 0; index < std::ssize(strings); ++index) {
    require(!strings[index].empty(), "one of the {} is empty", what);
    bytes += strings[index].size();
    require(bytes <= kMaxBytes, "the {} have more than the limit of {} bytes", what, kMaxBytes);
    State state = 0;
    for (const char byte : strings[index]) {
      const State known = child(state, byte);
      state = known != 0 ? known : add_child(state, byte);
    }
    if (found(state) < 0) nodes_[state].found = index;
  }

  // A node's longest proper end is nearer the root, so it is done first.
  std::queue<State> pending;
  for (pending.push(0); !pending.empty(); pending.pop()) {
    const State parent = pending.front();
    for (State state = nodes_[parent].first_child; state != 0; state = nodes_[state].sibling) {
      Node& node = nodes_[state];
      if (parent != 0) node.shorter = next(nodes_[parent].shorter, node.byte);
      if (node.found < 0) node.found = found(node.shorter);
      pending.push(state);
    }
  }
}

StringFinder::State StringFinder::child(State parent, char byte) const {
  if (parent == 0) return starts_[static_cast<unsigned char>(byte)];
  State state = nodes_[parent].first_child;
  while (state != 0 && nodes_[state].byte != byte) state = nodes_[state].sibling;
  return state;
}

StringFinder::State StringFinder::add_child(State parent, char byte) {
  const auto state = static_cast<State>(nodes_.size());
  nodes_.push_back({.sibling = nodes_[parent].first_child, .depth = nodes_[parent].depth + 1, .byte = byte});
  nodes_[parent].first_child = state;
  if (parent == 0) starts_[static_cast<unsigned char>(byte)] = state;
  return state;
}

StringFinder::State StringFinder::next(State state, char byte) const {
  for (; state != 0; state = nodes_[state].shorter) {
    if (const State longer = child(state, byte); longer != 0) return longer;
  }
  return child(0, byte);
}

bool StringFinder::finds_in(std::string_view bytes, State state) const {
  return std::ranges::any_of(bytes, [&](char byte) {
    state = next(state, byte);
    return found(state) >= 0;
  });
}

}  // namespace myna
