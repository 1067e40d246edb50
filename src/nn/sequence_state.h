#pragma once

#include <memory>
#include <vector>

#include "nn/kv_cache.h"
#include "nn/state_layout.h"

namespace myna {

// What a sequence's recurrent layers remember.
struct RecurrentState {
  Tensor values;   // They are its pool's.
  int number = 0;  // No other living state of its pool has the same.
};

// The pages of each of a layout's groups, and the recurrent states, which sequences share.
class StatePool {
 public:
  StatePool(Ops& ops, const StateLayout& layout, const CacheSize& size);

  const StateLayout& layout() const { return layout_; }
  int rewind() const { return rewind_; }
  const std::shared_ptr<KvCache>& pages(int group) const { return pages_[group]; }

  // A recurrent state that starts as a copy of the one with that number, or as zeros for -1.
  std::shared_ptr<const RecurrentState> new_state(Ops& ops, int original);

  // Gives the values of the state `copy.to`, which take those of `copy.from` as above.
  Tensor copy_state(Ops& ops, CacheCopy copy);

 private:
  StateLayout layout_;
  int rewind_;
  std::vector<std::shared_ptr<KvCache>> pages_;

  // By number. The values outlive their state, since each draft needs a copy and fresh memory is slow to touch.
  std::vector<std::weak_ptr<const RecurrentState>> states_;
  std::vector<Buffer> values_;
};

// What a stack remembers of one sequence. A copy shares its pool, and each of its parts until either writes to that.
class SequenceState {
 public:
  struct Group {
    KvSequence pages;
    int forgotten = 0;  // The tokens before the first page.
  };

  SequenceState() = default;
  SequenceState(Ops& ops, const StateLayout& layout, const CacheSize& size);  // Empty, in a new pool.

  // One of the same pool, from parts that the caller has filled. `recurrent` is empty if the stack has no such layers.
  SequenceState assembled(Ops& ops, int length, std::vector<Group> groups, Tensor recurrent) const;

  int length() const { return length_; }
  const std::vector<Group>& groups() const { return groups_; }
  bool has_room(int tokens) const;  // In the pool, for that many more.

  // Frees most of the keys and values that windows have left behind.
  void forget();

  // The least length, other than 0, to which it can be cut back. A recurrent state can only be kept whole.
  int earliest() const;
  void truncate(int length);

  // Goes back to an earlier length, at which the recurrent state was `then`.
  void restore(int length, std::shared_ptr<const RecurrentState> then);
  const std::shared_ptr<const RecurrentState>& recurrent() const { return recurrent_; }

 private:
  friend class StackBatch;

  std::shared_ptr<StatePool> pool_;
  std::vector<Group> groups_;
  std::shared_ptr<const RecurrentState> recurrent_;  // Null before the first token, and in a stack of attention alone.
  int length_ = 0;
};

}  // namespace myna
