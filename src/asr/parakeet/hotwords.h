#pragma once

#include <cstddef>
#include <map>
#include <string_view>
#include <vector>

#include "asr/parakeet/vocabulary.h"

namespace myna {

// Gives a text a bonus for spelling out hotwords. The bonus grows letter by letter, so that a rare word survives in the
// beam until it is complete, and is taken back if the text then goes another way. The tree is of bytes, so the model
// may cut a word into any tokens.
class HotwordTree {
 public:
  static constexpr int kRoot = 0;
  static constexpr std::size_t kMaxBytes = 1 << 16;

  // Commas, semicolons or line breaks part the phrases of the list. If it has none of those, each word is a phrase.
  // A phrase that the vocabulary cannot spell is an error.
  HotwordTree(std::string_view list, const ParakeetVocabulary& vocabulary);

  bool empty() const { return nodes_.size() == 1; }

  struct Move {
    int node = kRoot;
    float bonus = 0;  // In nats. It is negative where a phrase is abandoned.
  };
  Move follow(int node, std::string_view piece) const;

  // What a text gives back if it ends at this node.
  float unearned(int node) const { return nodes_[node].ends_phrase ? 0 : nodes_[node].bonus - nodes_[node].earned; }

  // The tokens that carry on from a node or start a phrase anew.
  const TokenSet& continuations(int node);

 private:
  struct Node {
    std::map<char, int> children;
    float bonus = 0;   // Of the whole path to it.
    float earned = 0;  // Of the last whole phrase that the path has passed.
    bool ends_phrase = false;
  };

  void add(std::string_view phrase);
  int walk(int node, std::string_view bytes) const;  // Returns -1 if the bytes leave the tree.

  const ParakeetVocabulary& vocabulary_;
  std::vector<Node> nodes_ = std::vector<Node>(1);
  std::map<int, TokenSet> continuations_;  // Of the nodes that a search has reached.
};

}  // namespace myna
