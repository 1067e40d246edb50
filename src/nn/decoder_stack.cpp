#include "nn/decoder_stack.h"

#include <algorithm>

namespace myna {

void BatchTables::clear() {
  positions.clear();
  for (Group& group : groups) {
    group.paged.clear();
    group.page_copies.clear();
  }
  recurrences.clear();
}

int StackBatch::add(Ops& ops, SequenceState& state, int tokens) {
  const int first_row = rows();
  StatePool& pool = *state.pool_;
  if (pool.layout().is_recurrent) {
    auto& recurrent = state.recurrent_;
    const int before = recurrent ? recurrent->number : -1;
    if (recurrent.use_count() != 1)
      recurrent = pool.new_state(pool.copy_values(ops, recurrent ? recurrent->values : Buffer()));
    tables_.recurrences.push_back({{first_row, tokens}, {before, recurrent->number}});
    recurrent_.push_back({first_row, tokens, recurrent->values.data});
  }
  state.forget();
  tables_.groups.resize(state.groups_.size());
  for (std::size_t i = 0; i < state.groups_.size(); ++i) {
    KvSequence& pages = state.groups_[i].pages;
    BatchTables::Group& group = tables_.groups[i];
    group.form = pool.layout().groups[i].form;
    if (const auto copy = pages.extend(ops, tokens)) group.page_copies.push_back(*copy);
    group.paged.add(pages, tokens);
  }
  for (int i = 0; i < tokens; ++i) tables_.positions.push_back(state.length_++);
  pool_ = &pool;
  return first_row;
}

void StackBatch::clear() {
  tables_.clear();
  recurrent_.clear();
}

void StackBatch::follow(Ops& ops, const BatchTables& tables, const StatePool& pool, std::vector<Buffer>& states) {
  pool_ = &pool;
  tables_.positions = tables.positions;
  tables_.groups.resize(pool.layout().groups.size());
  for (int i = 0; i < std::ssize(tables_.groups); ++i) {
    tables_.groups[i] = *std::ranges::find(tables.groups, pool.layout().groups[i].form, &BatchTables::Group::form);
    for (const CacheCopy copy : tables_.groups[i].page_copies) pool.pages(i)->copy_page(ops, copy);
  }
  recurrent_.clear();
  for (const auto& [rows, state] : tables.recurrences) {
    const auto [from, to] = state;
    if (to >= std::ssize(states)) states.resize(to + 1);
    if (from != to) states[to] = pool.copy_values(ops, from < 0 ? Buffer() : states[from]);
    recurrent_.push_back({rows.first_row, rows.rows, states[to].data});
  }
}

void DecoderStack::operator()(Ops& ops, const StackBatch& batch, Tensor x) const {
  const ScratchScope scratch(ops);
  const auto positions = ops.upload_table(batch.tables_.positions);
  std::vector<Tensor> angles;
  angles.reserve(rotaries.size());
  for (const Rotary& rotary : rotaries) angles.push_back(ops.rotary_angles(rotary, positions));
  std::vector<StackContext::Group> groups(state.groups.size());
  for (int i = 0; i < std::ssize(groups); ++i) {
    if (state.groups[i].layers > 0)
      groups[i] = {batch.pool_->pages(i).get(), batch.tables_.groups[i].paged.upload(ops)};
  }

  const int width = x.columns - carried_width;
  const StackContext context{groups, ops.upload_table(batch.recurrent_), angles, batch.tables_.positions,
                             x.slice_columns(width, carried_width)};
  for (const Sublayer& sublayer : sublayers) {
    const ScratchScope temporaries(ops);
    sublayer(ops, context, x.slice_columns(0, width));
  }
}

}  // namespace myna
