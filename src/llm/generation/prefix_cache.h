#pragma once

#include <list>
#include <memory>
#include <span>
#include <vector>

#include "nn/decoder_stack.h"

namespace myna {

int common_prefix(std::span<const int> a, std::span<const int> b);

// Texts share states only if these are the same. GenerationOptions describes both.
struct CacheKey {
  int owner = 0;
  std::vector<float> adapter_scales;

  bool operator==(const CacheKey&) const = default;
};

// A stack's pool of pages, and the states of recent texts, from which a text that starts alike can go on.
class PrefixCache {
 public:
  struct Match {
    SequenceState state;
    int shared = 0;  // Tokens in common. A state cannot always be cut back that far, so `state` may have fewer.
  };

  // A text, with its longest state and then those to which that cannot be cut back, the longer first.
  struct Text {
    CacheKey key;
    std::vector<int> tokens;
    std::vector<SequenceState> states;
  };

  PrefixCache(Ops& ops, const StateLayout& layout, const CacheSize& size, int most_texts);

  Match find(const CacheKey& key, std::span<const int> tokens);
  void save(const CacheKey& key, std::span<const int> tokens,
            const SequenceState& state);  // `state` is of a prefix of `tokens`.

  const SequenceState& empty_state() const { return empty_; }
  Text latest(int owner) const;  // It has no states if that owner has no text.
  void forget(int owner);

  // These forget texts until the state, or one group's pages, can grow by that many tokens. False if that is not
  // enough.
  bool make_room(const SequenceState& state, int tokens);
  bool make_room(const KvSequence& pages, int tokens);

 private:
  struct Entry {
    CacheKey key;
    std::vector<int> tokens;
    SequenceState state;
  };

  SequenceState empty_;
  int most_texts_;
  std::list<Entry> entries_;  // The latest used first.
};

}  // namespace myna
