#pragma once

#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "nn/sequence_state.h"

// A stack of causal layers over many sequences at once: the body of a language model.
namespace myna {

// What a layer knows of the rows that it is given.
struct StackContext {
  struct Group {
    const KvCache* cache = nullptr;
    PagedBatch batch;
  };

  CacheLayer cache(CacheSlot slot) const { return groups[slot.group].cache->layer(slot.layer); }
  const PagedBatch& paged(CacheSlot slot) const { return groups[slot.group].batch; }

  std::span<const Group> groups;
  Table<const RecurrentSequence> recurrent;
  std::span<const Tensor> angles;  // Of each of the stack's rotaries.
  std::span<const int> positions;  // On the host.
  Tensor carried;                  // See DecoderStack::carried_width.
};

// Half of a block, such as attention or an MLP, with its norms. It adds its output to x.
using Sublayer = std::function<void(Ops& ops, const StackContext& context, Tensor x)>;

class StackBatch;

// Asks for copies of the residual stream as it enters some sublayers. One past the last means the stack's output.
struct StackTaps {
  std::span<const int> sublayers;
  Tensor copies;  // Side by side.

  // In place of copies: only these rows are of use, so only they pass the sublayers that write no state. They are in
  // order, and the last of their sequences. They become the first rows of x, and its other rows mean nothing.
  std::optional<std::span<const int>> wanted_rows;
};

struct DecoderStack {
  // Updates x, a row for each of the batch's positions, in place. The final norm is the caller's.
  void operator()(Ops& ops, const StackBatch& batch, Tensor x, const StackTaps& taps = {}) const;

  std::vector<Sublayer> sublayers;
  std::vector<Rotary> rotaries;
  StateLayout state;

  // The last this many columns of x are no part of the residual stream. They hold what later layers need of earlier
  // ones, such as the first layer's values in RWKV, so that it reaches every part of a split model.
  int carried_width = 0;
  bool has_outlying_keys = false;  // A few channels of its keys may be far larger than the rest, as under a bias.

  // Those after so many write no state: the last MLP, and in Gemma 4 all layers that read another's keys.
  int writing_sublayers = std::numeric_limits<int>::max();
};

// A batch in numbers alone, which mean the same to every part of a split model.
struct BatchTables {
  struct Group {
    PagedForm form;
    PagedBatchBuilder paged;
    std::vector<CacheCopy> page_copies;
  };

  struct Recurrence {
    RowRange rows;
    CacheCopy state;  // The one that the sequence had, or -1, and the one that it updates.
  };

  void clear();

  std::vector<int> positions;
  std::vector<Group> groups;
  std::vector<Recurrence> recurrences;
};

// The rows of one pass through a stack. Its sequences are all of one pool.
class StackBatch {
 public:
  // Makes room in `state` for that many more tokens, and returns the first one's row.
  int add(Ops& ops, SequenceState& state, int tokens);
  void clear();

  // These two are for a stack of attention alone, which shares another's pages. The first leaves the recurrent state
  // as it is. The second adds a row at the next position that only reads the pages, and changes nothing.
  void add_to_pages(Ops& ops, SequenceState& state, int tokens);
  void add_reader(const SequenceState& state);

  // Becomes the batch that another part of the model has made, and repeats its copies in this part's `pool`.
  void follow(Ops& ops, const BatchTables& tables, StatePool& pool);

  int rows() const { return static_cast<int>(tables_.positions.size()); }
  const BatchTables& tables() const { return tables_; }

 private:
  friend DecoderStack;

  void add_page_tables(const SequenceState& state, int rows);
  StackBatch readers_of(std::span<const int> rows) const;  // See StackTaps::wanted_rows.
  void run(Ops& ops, const DecoderStack& stack, std::span<const Sublayer> sublayers, Tensor x,
           const StackTaps& taps) const;

  const StatePool* pool_ = nullptr;
  BatchTables tables_;  // Its groups are in the pool's order.
  std::vector<RecurrentSequence> recurrent_;
};

}  // namespace myna
