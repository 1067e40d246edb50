#pragma once

#include <span>
#include <string>
#include <vector>

namespace myna {

// A vocabulary as a tree of bytes, stored in depth-first order so that a walk is one pass over an array.
class TokenTrie {
 public:
  struct Node {
    int token;        // The token that ends here, or token_count() if none does.
    int subtree_end;  // The index after its last descendant.
    int depth;        // Bytes before this one.
    unsigned char byte;
  };

  // `tokens` holds raw bytes by id. Empty ones are left out, so no grammar allows them.
  explicit TokenTrie(std::span<const std::string> tokens);

  std::span<const Node> nodes() const { return nodes_; }
  int token_count() const { return token_count_; }
  int longest_token() const { return longest_token_; }

 private:
  std::vector<Node> nodes_;
  int token_count_;
  int longest_token_ = 0;
};

}  // namespace myna
