#include "nn/decoder_stack.h"

#include <algorithm>

namespace myna {

void SequenceState::forget_beyond(int window) {
  const int tokens = std::max(0, cache.length() - window) / kForgetStep * kForgetStep;
  cache.drop_first_pages(tokens / kPageTokens);
  forgotten += tokens;
}

int StackBatch::add(Ops& ops, const DecoderStack& stack, SequenceState& state, int tokens) {
  const int first_row = rows();
  if (stack.recurrent_floats > 0) {
    if (state.recurrent.memory.use_count() != 1) {
      Buffer own = ops.zeros(1, stack.recurrent_floats);
      if (!state.recurrent.empty()) ops.copy(state.recurrent, own);
      state.recurrent = std::move(own);
    }
    recurrent_.push_back({first_row, tokens, state.recurrent.data});
  }
  for (int i = 0; i < tokens; ++i) positions_.push_back(state.length() + i);
  state.cache.extend(ops, tokens);
  paged_.add(state.cache, tokens);
  cache_ = &state.cache.cache();
  return first_row;
}

void StackBatch::clear() {
  paged_.clear();
  recurrent_.clear();
  positions_.clear();
}

void DecoderStack::operator()(Ops& ops, const StackBatch& batch, Tensor x) const {
  const ScratchScope scratch(ops);
  const auto positions = ops.upload_table(batch.positions_);
  std::vector<Tensor> angles;
  angles.reserve(rotaries.size());
  for (const Rotary& rotary : rotaries) angles.push_back(ops.rotary_angles(rotary, positions));

  const StackContext context{*batch.cache_, batch.paged_.upload(ops), ops.upload_table(batch.recurrent_), angles};
  for (const Sublayer& sublayer : sublayers) {
    const ScratchScope temporaries(ops);
    sublayer(ops, context, x);
  }
}

CacheShape DecoderStack::cache_shape(CacheType type, int tokens) const {
  return {type, attention_layers, key_heads, head_size, divide_up(tokens, kPageTokens)};
}

}  // namespace myna
