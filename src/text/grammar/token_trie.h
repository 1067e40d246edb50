#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace myna {

// A vocabulary as trees of bytes, each stored in depth-first order so that a walk is one pass over an array.
class TokenTrie {
 public:
  struct Node {
    int token;        // The token that ends here, or token_count() if none does.
    int subtree_end;  // The index after its last descendant.
    int depth;        // Bytes before this one.
    unsigned char byte;
  };

  // Most tokens are plain: up to this many whole characters that a JSON string holds without escapes. Where a grammar
  // takes any such text, they need no walk.
  static constexpr int kMaxPlainLength = 16;
  static bool is_plain_byte(unsigned char byte) { return byte >= ' ' && byte != '"' && byte != '\\'; }

  // `tokens` holds raw bytes by id. Empty ones and those `left_out` are in no tree, so no grammar's text allows them.
  explicit TokenTrie(std::span<const std::string> tokens, std::span<const int> control_tokens = {},
                     std::span<const int> left_out = {});

  std::span<const Node> nodes() const { return nodes_; }  // All but the control tokens.
  std::span<const Node> control_nodes() const { return control_nodes_; }
  std::span<const Node> irregular_nodes() const { return irregular_nodes_; }  // Those of nodes() that are not plain.

  // A bit for each plain token of at most `length` characters.
  std::span<const std::uint32_t> plain_tokens(int length) const { return plain_tokens_[length]; }

  bool is_control(int token) const { return is_control_[token]; }
  int token_count() const { return token_count_; }
  int longest_token() const { return longest_token_; }

 private:
  std::vector<Node> nodes_, control_nodes_, irregular_nodes_;
  std::array<std::vector<std::uint32_t>, kMaxPlainLength + 1> plain_tokens_;
  std::vector<bool> is_control_;
  int token_count_;
  int longest_token_ = 0;
};

}  // namespace myna
