#include "text/sampling/string_finder.h"

#include <algorithm>
#include <queue>
#include <utility>

#include "core/error.h"

namespace myna {

StringFinder::StringFinder(std::span<const std::string> strings, std::string_view what) : nodes_(1) {
  constexpr std::size_t kMaxBytes = 16 << 10;
  std::size_t bytes = 0;
  for (int index = 0; index < std::ssize(strings); ++index) {
    require(!strings[index].empty(), "one of the {} is empty", what);
    bytes += strings[index].size();
    require(bytes <= kMaxBytes, "the {} have more than the limit of {} bytes", what, kMaxBytes);
    State state = 0;
    for (const char byte : strings[index]) {
      if (next(state, byte) == 0) {
        nodes_[state].next[static_cast<unsigned char>(byte)] = static_cast<State>(nodes_.size());
        nodes_.push_back({.depth = nodes_[state].depth + 1});
      }
      state = next(state, byte);
    }
    if (found(state) < 0) nodes_[state].found = index;
  }

  // Where the tree has no edge, a node behaves as its longest proper end does, which is nearer the root and so done.
  std::queue<std::pair<State, State>> pending;
  pending.emplace(0, 0);
  for (; !pending.empty(); pending.pop()) {
    const auto [state, shorter] = pending.front();
    Node& node = nodes_[state];
    if (node.found < 0) node.found = found(shorter);
    for (std::size_t byte = 0; byte < node.next.size(); ++byte) {
      const State fallback = state == 0 ? 0 : nodes_[shorter].next[byte];
      if (node.next[byte] == 0) {
        node.next[byte] = fallback;
      } else {
        pending.emplace(node.next[byte], fallback);
      }
    }
  }
}

bool StringFinder::finds_in(std::string_view bytes, State state) const {
  return std::ranges::any_of(bytes, [&](char byte) {
    state = next(state, byte);
    return found(state) >= 0;
  });
}

}  // namespace myna
