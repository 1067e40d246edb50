#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "nn/kv_cache.h"

// A stack of causal layers over many sequences at once: the body of a language model.
namespace myna {

// What a stack remembers of one sequence. A copy shares both parts until either is written.
struct SequenceState {
  // Attention sums keys in blocks of this many, so forgetting whole blocks changes no result.
  static constexpr int kForgetStep = 128;

  int length() const { return forgotten + cache.length(); }

  // Frees most of the keys and values that a sliding window has left behind.
  void forget_beyond(int window);

  KvSequence cache;
  std::shared_ptr<const RecurrentState> recurrent;  // Null before the first token, and in a stack of attention alone.
  int forgotten = 0;
};

// What a layer knows of the rows that it is given.
struct StackContext {
  const KvCache& cache;
  PagedBatch paged;
  Table<const RecurrentSequence> recurrent;
  std::span<const Tensor> angles;  // Of each of the stack's rotaries.
};

// Half of a block, such as attention or an MLP, with its norms. It adds its output to x.
using Sublayer = std::function<void(Ops& ops, const StackContext& context, Tensor x)>;

class StackBatch;

struct DecoderStack {
  // Updates x, a row for each of the batch's positions, in place. The final norm is the caller's.
  void operator()(Ops& ops, const StackBatch& batch, Tensor x) const;

  CacheShape cache_shape(CacheType type, int tokens) const;

  std::vector<Sublayer> sublayers;
  std::vector<Rotary> rotaries;

  int attention_layers = 0;
  int key_heads = 0;
  int head_size = 0;
  int recurrent_floats = 0;  // In a sequence's state, over all these layers.
  bool has_key_bias = false;
  bool is_recurrent = false;  // Any layer is, of these or of the rest of a split model.
};

// A batch in numbers alone, which mean the same to every part of a split model.
struct BatchTables {
  void clear();

  std::vector<int> positions;
  PagedBatchBuilder paged;
  std::vector<CacheCopy> page_copies;
  std::vector<CacheCopy> states;  // For each sequence, the recurrent state that it had, or -1, and the one it updates.
};

// The rows of one pass through a stack.
class StackBatch {
 public:
  // Makes room in `state` for that many more tokens, and returns the first one's row.
  int add(Ops& ops, const DecoderStack& stack, SequenceState& state, int tokens);
  void clear();

  // Becomes the batch that another part of the model has made, and repeats its copies in this part's `cache` and
  // recurrent `states`, which are by number.
  void follow(Ops& ops, const DecoderStack& stack, const BatchTables& tables, const KvCache& cache,
              std::vector<Buffer>& states);

  int rows() const { return tables_.paged.rows(); }
  const BatchTables& tables() const { return tables_; }

 private:
  friend DecoderStack;

  const KvCache* cache_ = nullptr;
  BatchTables tables_;
  std::vector<RecurrentSequence> recurrent_;
};

}  // namespace myna
