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
  Buffer recurrent;  // Empty before the first token, and in a stack of attention alone.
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
  int recurrent_floats = 0;  // In a sequence's state, over all layers.
};

// The rows of one pass through a stack.
class StackBatch {
 public:
  // Makes room in `state` for that many more tokens, and returns the first one's row.
  int add(Ops& ops, const DecoderStack& stack, SequenceState& state, int tokens);
  void clear();

  int rows() const { return paged_.rows(); }
  std::span<const int> positions() const { return positions_; }

 private:
  friend DecoderStack;

  const KvCache* cache_ = nullptr;
  PagedBatchBuilder paged_;
  std::vector<RecurrentSequence> recurrent_;
  std::vector<int> positions_;
};

}  // namespace myna
