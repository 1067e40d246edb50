#pragma once

#include <cstddef>
#include <functional>
#include <queue>
#include <string_view>
#include <vector>

#include "core/error.h"
#include "text/tokenizer/token_index.h"

namespace myna {

// Keeps every offset into a text within an int, even after normalisation.
inline void check_text_size(std::string_view text) {
  constexpr std::size_t kMaxTextBytes = 64 << 20;
  require(text.size() <= kMaxTextBytes, "a text of {} bytes is past the tokenizer's limit of {}", text.size(),
          kMaxTextBytes);
}

// A stretch of a word, and the token that it is, if any.
struct Symbol {
  int id, begin, end;
};

// What two neighbouring symbols may become.
struct Merge {
  int id = kNoToken;
  float rank = 0;
};

// The heart of byte-pair encoding. One merger serves many words, so that its memory is allocated once.
class SymbolMerger {
 public:
  // Joins the pair of lowest rank, the leftmost among equals, until `merge_of(left, right)` offers nothing more.
  // Takes O(n log n) time.
  template <class MergeOf>
  void merge(std::vector<Symbol>& symbols, const MergeOf& merge_of) {
    const int count = static_cast<int>(symbols.size());
    if (count < 2) return;
    links_.resize(count);
    for (int at = 0; at < count; ++at) links_[at] = {.previous = at - 1, .next = at + 1 < count ? at + 1 : kNone};

    const auto propose = [&](int left) {
      if (left == kNone || links_[left].next == kNone) return;
      const Symbol& right = symbols[links_[left].next];
      const Merge merge = merge_of(symbols[left], right);
      if (merge.id != kNoToken) queue_.push({.rank = merge.rank, .left = left, .end = right.end, .id = merge.id});
    };
    for (int at = 0; at < count; ++at) propose(at);

    while (!queue_.empty()) {
      const auto [rank, left, end, id] = queue_.top();
      queue_.pop();
      const int right = links_[left].next;
      if (right == kNone || symbols[right].end != end) continue;  // An earlier merge took one of the two.
      symbols[left] = {.id = id, .begin = symbols[left].begin, .end = end};
      unlink(right);
      propose(links_[left].previous);
      propose(left);
    }

    int kept = 0;
    for (int at = 0; at != kNone; at = links_[at].next) symbols[kept++] = symbols[at];
    symbols.resize(kept);
  }

 private:
  static constexpr int kNone = -1;

  struct Link {
    int previous, next;
  };

  struct Proposal {
    float rank;
    int left, end, id;

    bool operator>(const Proposal& other) const { return rank != other.rank ? rank > other.rank : left > other.left; }
  };

  void unlink(int at) {
    const auto [previous, next] = links_[at];
    links_[previous].next = next;
    if (next != kNone) links_[next].previous = previous;
    links_[at].next = kNone;
  }

  std::vector<Link> links_;
  std::priority_queue<Proposal, std::vector<Proposal>, std::greater<>> queue_;
};

}  // namespace myna
