#include "text/grammar/token_trie.h"

#include <algorithm>
#include <numeric>
#include <string_view>

#include "core/error.h"
#include "text/grammar/token_mask.h"
#include "text/utf8.h"

namespace myna {
namespace {

// `ids` are sorted by their tokens' bytes.
std::vector<TokenTrie::Node> build_tree(std::span<const std::string> tokens, std::span<const int> ids) {
  std::vector<TokenTrie::Node> nodes;
  std::vector<int> path;  // The nodes of the previous token.
  const auto close_path_below = [&](std::size_t depth) {
    for (; path.size() > depth; path.pop_back()) nodes[path.back()].subtree_end = static_cast<int>(nodes.size());
  };
  std::string_view previous;
  for (const int id : ids) {
    const std::string_view token = tokens[id];
    // The last byte always gets a node of its own, so that two tokens may be the same text.
    close_path_below(std::ranges::mismatch(token.substr(0, token.size() - 1), previous).in2 - previous.begin());
    for (const char byte : token.substr(path.size())) {
      nodes.push_back({.token = static_cast<int>(tokens.size()),
                       .depth = static_cast<int>(path.size()),
                       .byte = static_cast<unsigned char>(byte)});
      path.push_back(static_cast<int>(nodes.size()) - 1);
    }
    nodes.back().token = id;
    previous = token;
  }
  close_path_below(0);
  return nodes;
}

std::vector<bool> flags_of(std::span<const int> ids, int token_count) {
  std::vector<bool> flags(token_count);
  for (const int id : ids) {
    require(id >= 0 && id < token_count, "token {} is outside the vocabulary of {}", id, token_count);
    flags[id] = true;
  }
  return flags;
}

}  // namespace

TokenTrie::TokenTrie(std::span<const std::string> tokens, std::span<const int> control_tokens,
                     std::span<const int> left_out)
    : is_control_(flags_of(control_tokens, static_cast<int>(tokens.size()))),
      token_count_(static_cast<int>(tokens.size())) {
  const std::vector<bool> is_left_out = flags_of(left_out, token_count_);
  std::vector<int> ids(tokens.size());
  std::iota(ids.begin(), ids.end(), 0);
  std::erase_if(ids, [&](int id) { return tokens[id].empty() || is_left_out[id]; });
  std::ranges::sort(ids, {}, [&](int id) { return std::string_view(tokens[id]); });

  plain_tokens_.fill(std::vector<std::uint32_t>(mask_words(token_count_)));
  std::vector<int> ordinary, control, irregular;
  for (const int id : ids) {
    const std::string& token = tokens[id];
    longest_token_ = std::max(longest_token_, static_cast<int>(token.size()));
    (is_control_[id] ? control : ordinary).push_back(id);
    if (is_control_[id]) continue;

    const std::size_t length = count_characters(token);
    if (length <= kMaxPlainLength && std::ranges::all_of(token, is_plain_byte) && is_valid_utf8(token)) {
      for (std::vector<std::uint32_t>& mask : std::span(plain_tokens_).subspan(length)) set_in_mask(mask, id);
    } else {
      irregular.push_back(id);
    }
  }
  nodes_ = build_tree(tokens, ordinary);
  control_nodes_ = build_tree(tokens, control);
  irregular_nodes_ = build_tree(tokens, irregular);
}

}  // namespace myna
