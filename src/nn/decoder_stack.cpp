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
    if (recurrent.use_count() != 1) recurrent = pool.new_state(ops, before);
    tables_.recurrences.push_back({{first_row, tokens}, {before, recurrent->number}});
    recurrent_.push_back({first_row, tokens, recurrent->values.data});
  }
  add_to_pages(ops, state, tokens);
  return first_row;
}

void StackBatch::add_to_pages(Ops& ops, SequenceState& state, int tokens) {
  state.forget();
  tables_.groups.resize(state.groups_.size());
  for (std::size_t i = 0; i < state.groups_.size(); ++i) {
    if (const auto copy = state.groups_[i].pages.extend(ops, tokens)) tables_.groups[i].page_copies.push_back(*copy);
  }
  add_page_tables(state, tokens);
  for (int i = 0; i < tokens; ++i) tables_.positions.push_back(state.length_++);
}

void StackBatch::add_reader(const SequenceState& state) {
  tables_.groups.resize(state.groups_.size());
  add_page_tables(state, 1);
  tables_.positions.push_back(state.length_);
}

void StackBatch::add_page_tables(const SequenceState& state, int rows) {
  pool_ = state.pool_.get();
  for (std::size_t i = 0; i < state.groups_.size(); ++i) {
    tables_.groups[i].form = pool_->layout().groups[i].form;
    tables_.groups[i].paged.add(state.groups_[i].pages, rows);
  }
}

void StackBatch::clear() {
  tables_.clear();
  recurrent_.clear();
}

void StackBatch::follow(Ops& ops, const BatchTables& tables, StatePool& pool) {
  pool_ = &pool;
  tables_.positions = tables.positions;
  tables_.groups.resize(pool.layout().groups.size());
  for (int i = 0; i < std::ssize(tables_.groups); ++i) {
    tables_.groups[i] = *std::ranges::find(tables.groups, pool.layout().groups[i].form, &BatchTables::Group::form);
    for (const CacheCopy copy : tables_.groups[i].page_copies) pool.pages(i)->copy_page(ops, copy);
  }
  recurrent_.clear();
  for (const auto& [rows, state] : tables.recurrences)
    recurrent_.push_back({rows.first_row, rows.rows, pool.copy_state(ops, state).data});
}

void DecoderStack::operator()(Ops& ops, const StackBatch& batch, Tensor x, const StackTaps& taps) const {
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
  const Tensor residual = x.slice_columns(0, width);
  for (int index = 0; index <= std::ssize(sublayers); ++index) {
    for (int tap = 0; tap < std::ssize(taps.sublayers); ++tap) {
      if (taps.sublayers[tap] == index) ops.copy(residual, taps.copies.slice_columns(tap * width, width));
    }
    const ScratchScope temporaries(ops);
    if (index < std::ssize(sublayers)) sublayers[index](ops, context, residual);
  }
}

}  // namespace myna
