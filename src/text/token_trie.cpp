#include "text/token_trie.h"

#include <algorithm>
#include <numeric>
#include <string_view>

namespace myna {

TokenTrie::TokenTrie(std::span<const std::string> tokens) : token_count_(static_cast<int>(tokens.size())) {
  std::vector<int> ids(tokens.size());
  std::iota(ids.begin(), ids.end(), 0);
  std::ranges::sort(ids, {}, [&](int id) { return std::string_view(tokens[id]); });

  std::vector<int> path;  // The nodes of the previous token.
  const auto close_path_below = [&](std::size_t depth) {
    for (; path.size() > depth; path.pop_back()) nodes_[path.back()].subtree_end = static_cast<int>(nodes_.size());
  };
  std::string_view previous;
  for (const int id : ids) {
    const std::string_view token = tokens[id];
    if (token.empty()) continue;
    // The last byte always gets a node of its own, so that two tokens may be the same text.
    close_path_below(std::ranges::mismatch(token.substr(0, token.size() - 1), previous).in2 - previous.begin());
    for (const char byte : token.substr(path.size())) {
      nodes_.push_back(
          {.token = token_count_, .depth = static_cast<int>(path.size()), .byte = static_cast<unsigned char>(byte)});
      path.push_back(static_cast<int>(nodes_.size()) - 1);
    }
    nodes_.back().token = id;
    longest_token_ = std::max(longest_token_, static_cast<int>(token.size()));
    previous = token;
  }
  close_path_below(0);
}

}  // namespace myna
