#include "nn/decoder_stack.h"

#include <algorithm>

namespace myna {
namespace {

// A copy of a recurrent state, or zeros for an empty one.
Buffer forked(Ops& ops, const DecoderStack& stack, Tensor state) {
  if (stack.recurrent_floats == 0) return {};
  Buffer own = ops.zeros(1, stack.recurrent_floats);
  if (!state.empty()) ops.copy(state, own);
  return own;
}

}  // namespace

void SequenceState::forget_beyond(int window) {
  const int tokens = std::max(0, cache.length() - window) / kForgetStep * kForgetStep;
  cache.drop_first_pages(tokens / kPageTokens);
  forgotten += tokens;
}

void BatchTables::clear() {
  positions.clear();
  paged.clear();
  page_copies.clear();
  states.clear();
}

int StackBatch::add(Ops& ops, const DecoderStack& stack, SequenceState& state, int tokens) {
  const int first_row = rows();
  KvCache& cache = state.cache.cache();
  if (stack.is_recurrent) {
    const int before = state.recurrent ? state.recurrent->number : -1;
    if (state.recurrent.use_count() != 1)
      state.recurrent = cache.new_state(forked(ops, stack, state.recurrent ? state.recurrent->values : Buffer()));
    tables_.states.push_back({before, state.recurrent->number});
    recurrent_.push_back({first_row, tokens, state.recurrent->values.data});
  }
  for (int i = 0; i < tokens; ++i) tables_.positions.push_back(state.length() + i);
  if (const auto copy = state.cache.extend(ops, tokens)) tables_.page_copies.push_back(*copy);
  tables_.paged.add(state.cache, tokens);
  cache_ = &cache;
  return first_row;
}

void StackBatch::clear() {
  tables_.clear();
  recurrent_.clear();
}

void StackBatch::follow(Ops& ops, const DecoderStack& stack, const BatchTables& tables, const KvCache& cache,
                        std::vector<Buffer>& states) {
  cache_ = &cache;
  tables_ = tables;
  for (const CacheCopy copy : tables.page_copies) cache.copy_page(ops, copy);
  recurrent_.clear();
  for (std::size_t i = 0; i < tables.states.size(); ++i) {
    const auto [from, to] = tables.states[i];
    if (to >= std::ssize(states)) states.resize(to + 1);
    if (from != to) states[to] = forked(ops, stack, from < 0 ? Buffer() : states[from]);
    recurrent_.push_back({tables.paged.sequences[i].first_row, tables.paged.sequences[i].rows, states[to].data});
  }
}

void DecoderStack::operator()(Ops& ops, const StackBatch& batch, Tensor x) const {
  const ScratchScope scratch(ops);
  const auto positions = ops.upload_table(batch.tables_.positions);
  std::vector<Tensor> angles;
  angles.reserve(rotaries.size());
  for (const Rotary& rotary : rotaries) angles.push_back(ops.rotary_angles(rotary, positions));

  const StackContext context{*batch.cache_, batch.tables_.paged.upload(ops), ops.upload_table(batch.recurrent_),
                             angles};
  for (const Sublayer& sublayer : sublayers) {
    const ScratchScope temporaries(ops);
    sublayer(ops, context, x);
  }
}

CacheShape DecoderStack::cache_shape(CacheType type, int tokens) const {
  return {type, attention_layers, key_heads, head_size, divide_up(tokens, kPageTokens)};
}

}  // namespace myna
